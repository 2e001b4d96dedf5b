"""The OpenAI Agents SDK's runner."""

import asyncio
import itertools
import json

from agents import Agent, RunConfig, Runner
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from toolmod.integrations.openai_agents import approval_requests, export_tools

TURNS = 50


def run(session, model, context, approve):
    numbers = itertools.count()

    def respond(request):
        tools = {tool.name: tool.params_json_schema for tool in request.tools}
        descriptions = [tool.description for tool in request.tools]
        everything = json.dumps([tools, descriptions, request.input])
        call = model.turn(tools, request.input[-1].get("output"), everything)
        if call is None:
            return ModelStep(output=[assistant_message("Done.")])
        return ModelStep(output=[function_call(*call, call_id=f"call_{next(numbers)}")])

    scripted = ScriptedModel([ModelStep.respond(respond)] * TURNS)
    agent = Agent(name="clerk", model=scripted, tools=export_tools(session))
    config = RunConfig(tool_not_found_behavior="return_error_to_model")

    async def converse():
        result = await Runner.run(agent, "Go.", context=context, run_config=config, max_turns=TURNS)
        while result.interruptions:
            state = result.to_state()
            for item in result.interruptions:
                question = "\n".join(map(str, approval_requests(result, item)))
                (state.approve if approve(question) else state.reject)(item)
            result = await Runner.run(agent, state, run_config=config)

    asyncio.run(converse())
