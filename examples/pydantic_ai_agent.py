"""A Pydantic AI agent whose tool gets a bound account and waits for approval. It needs no key."""

from dataclasses import dataclass

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from toolmod import Toolbox, from_extension
from toolmod.integrations.pydantic_ai import export_capability
from toolmod.modifiers import approve, bind


@dataclass
class Customer:
    account: str


def refund(account: str, amount: int) -> str:
    """Pay money back."""
    return f"Refunded {amount} to {account}."


toolbox = Toolbox([refund], [bind({"account": from_extension(Customer, "account")}), approve()])


def scripted_model(messages, info):
    if len(messages) == 1:
        return ModelResponse([ToolCallPart("refund", {"amount": 30}, "1")])
    return ModelResponse([TextPart(messages[-1].parts[0].content)])


agent = Agent(
    FunctionModel(scripted_model),
    capabilities=[export_capability(toolbox.session())],
    output_type=[str, DeferredToolRequests],
)
customer = Customer("acme")

paused = agent.run_sync("Refund 30.", deps=customer)
print(paused.output.metadata["1"]["question"])

yes = paused.output.build_results(approvals={"1": True}, metadata=paused.output.metadata)
done = agent.run_sync(
    message_history=paused.all_messages(), deferred_tool_results=yes, deps=customer
)
print(done.output)
