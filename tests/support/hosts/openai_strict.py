from functools import partial

from tests.support.hosts import openai_responses

run = partial(openai_responses.run, strict=True)
