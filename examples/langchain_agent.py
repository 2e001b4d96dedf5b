"""A LangChain agent whose tool gets a bound account and waits for approval. It needs no key."""

from dataclasses import dataclass

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from toolmod import Toolbox, from_extension
from toolmod.integrations.langchain import export_middleware
from toolmod.modifiers import approve, bind


@dataclass
class Customer:
    account: str


def refund(account: str, amount: int) -> str:
    """Pay money back."""
    return f"Refunded {amount} to {account}."


toolbox = Toolbox([refund], [bind({"account": from_extension(Customer, "account")}), approve()])


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


call = {"id": "1", "name": "refund", "args": {"amount": 30}}
agent = create_agent(
    ScriptedModel(messages=iter([AIMessage("", tool_calls=[call]), "Done."])),
    middleware=[export_middleware(toolbox.session())],
    checkpointer=InMemorySaver(),
)
thread, customer = {"configurable": {"thread_id": "1"}}, Customer("acme")

state = agent.invoke({"messages": "Refund 30."}, thread, context=customer)
print(state["__interrupt__"][0].value["action_requests"][0]["description"])

state = agent.invoke(Command(resume=True), thread, context=customer)
print(state["messages"][-2].content)
