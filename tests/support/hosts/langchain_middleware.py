"""`create_agent`, invoked asynchronously with `export_middleware`."""

import asyncio

from langgraph.types import Command

from tests.support.hosts.langchain_agent import START, THREAD, agent_for, question_in
from toolmod.integrations.langchain import export_middleware


def run(session, model, context, approve):
    agent = agent_for(model, middleware=[export_middleware(session)])

    async def converse():
        state = await agent.ainvoke(START, THREAD, context=context)
        while "__interrupt__" in state:
            decision = {"type": "approve" if approve(question_in(state)) else "reject"}
            answer = Command(resume={"decisions": [decision]})
            state = await agent.ainvoke(answer, THREAD, context=context)

    asyncio.run(converse())
