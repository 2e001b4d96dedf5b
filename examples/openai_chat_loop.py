"""A tool loop with Chat Completions. Set OPENAI_API_KEY, and pass a model's name."""

import sys

from openai import OpenAI

from toolmod import Toolbox
from toolmod.modifiers import bind
from toolmod.providers import OpenAIChatTools


def balance(account: str, currency: str = "EUR") -> str:
    """Get the balance of the user's account."""
    return f"120 {currency}" if account == "acct-1" else "No such account."


session = Toolbox([balance], [bind({"account": "acct-1"})]).session()
tools = OpenAIChatTools(session, strict=True)
client = OpenAI()

messages = [{"role": "user", "content": "What is my balance?"}]
while True:
    response = client.chat.completions.create(
        model=sys.argv[1], messages=messages, tools=tools.tools()
    )
    if not (results := tools.handle(response)):
        break
    messages += [response.choices[0].message, *results]

print(response.choices[0].message.content)
