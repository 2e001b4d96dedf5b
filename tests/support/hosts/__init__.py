"""Real agent loops with a scripted model, one module for each host.

Each has `run(session, model, context, approve)`, which runs an agent on the session's tools, with
`context` as the run's context object. At each of the model's turns it calls `model.turn(...)`, and
makes the call that this returns, until that is `None`. When the host pauses for approval, it gives
`approve` the question as text and resumes with the answer.
"""

from typing import NamedTuple


class Call(NamedTuple):
    name: str
    arguments: dict


class Model:
    """Plays a generator, which yields each `Call` and is sent the text of its result."""

    def __init__(self, script):
        self._script = script
        self.tools = {}
        self.results = []
        self.read = ""

    def turn(self, tools, result, everything):
        """Take the tools' schemas by name, the last call's result, and the request as text."""
        self.tools = tools
        self.read += everything
        if result is not None:
            self.results.append(result)
        try:
            return self._script.send(result)
        except StopIteration:
            return None
