"""An OpenAI Agents run with a bound parameter and an approval. The model is scripted: no key."""

from dataclasses import dataclass

from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call

from toolmod import Toolbox, from_extension, tool
from toolmod.integrations.openai_agents import approval_requests, export_tools
from toolmod.modifiers import approve, bind


@dataclass
class Tenant:
    account: str


@tool(toolkit="shop")
def refund(account: str, amount: int) -> str:
    """Pay money back."""
    return f"Refunded {amount} to {account}."


toolbox = Toolbox(
    [refund], [bind({"account": from_extension(Tenant, "account")}), approve(tools="refund")]
)
model = ScriptedModel(
    [[function_call("refund", {"amount": 30}, call_id="call_1")], [assistant_message("Done.")]]
)
agent = Agent(name="clerk", model=model, tools=export_tools(toolbox.session()))
config = RunConfig(tool_not_found_behavior="return_error_to_model", tracing_disabled=True)

result = Runner.run_sync(agent, "Refund 30.", context=Tenant("acme"), run_config=config)
state = result.to_state()
for item in result.interruptions:
    print(*approval_requests(result, item), "Yes.")
    state.approve(item)
result = Runner.run_sync(agent, state, run_config=config)
print(result.to_input_list()[-2]["output"])
