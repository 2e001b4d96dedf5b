"""A tool loop with the Responses API. Set OPENAI_API_KEY, and pass a model's name."""

import sys

from openai import OpenAI

from toolmod import Toolbox
from toolmod.modifiers import bind
from toolmod.providers import OpenAIResponsesTools


def balance(account: str, currency: str = "EUR") -> str:
    """Get the balance of the user's account."""
    return f"120 {currency}" if account == "acct-1" else "No such account."


session = Toolbox([balance], [bind({"account": "acct-1"})]).session()
tools = OpenAIResponsesTools(session, strict=True)
client = OpenAI()

items = [{"role": "user", "content": "What is my balance?"}]
while True:
    response = client.responses.create(model=sys.argv[1], input=items, tools=tools.tools())
    if not (results := tools.handle(response)):
        break
    items += [*response.output, *results]

print(response.output_text)
