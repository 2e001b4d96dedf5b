"""For `toolmod proxy -m`: an after modifier that is given every response, and changes none."""

from toolmod import after_execute


@after_execute
def look(tool, toolkit, response):
    return response


modifiers = [look]
