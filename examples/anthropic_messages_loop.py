"""A tool loop with Anthropic. Set ANTHROPIC_API_KEY, and pass a model's name."""

import sys

from anthropic import Anthropic

from toolmod import Toolbox
from toolmod.modifiers import bind
from toolmod.providers import AnthropicTools


def balance(account: str, currency: str = "EUR") -> str:
    """Get the balance of the user's account."""
    return f"120 {currency}" if account == "acct-1" else "No such account."


session = Toolbox([balance], [bind({"account": "acct-1"})]).session()
tools = AnthropicTools(session)
client = Anthropic()

messages = [{"role": "user", "content": "What is my balance?"}]
while True:
    response = client.messages.create(
        model=sys.argv[1], max_tokens=1024, messages=messages, tools=tools.tools()
    )
    if not (results := tools.handle(response)):
        break
    messages += [{"role": "assistant", "content": response.content}, *results]

print("".join(block.text for block in response.content if block.type == "text"))
