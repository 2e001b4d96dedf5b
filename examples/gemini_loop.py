"""A tool loop with Gemini. Set GEMINI_API_KEY, and pass a model's name."""

import sys

from google import genai

from toolmod import Toolbox
from toolmod.modifiers import bind
from toolmod.providers import GeminiTools


def balance(account: str, currency: str = "EUR") -> str:
    """Get the balance of the user's account."""
    return f"120 {currency}" if account == "acct-1" else "No such account."


session = Toolbox([balance], [bind({"account": "acct-1"})]).session()
tools = GeminiTools(session)
client = genai.Client()

contents = [{"role": "user", "parts": [{"text": "What is my balance?"}]}]
while True:
    response = client.models.generate_content(
        model=sys.argv[1], contents=contents, config={"tools": tools.tools()}
    )
    if not (results := tools.handle(response)):
        break
    contents += [response.candidates[0].content, *results]

print(response.text)
