"""What goes wrong with arguments and schemas. The pipeline turns both into its own failures."""

_MAX_MESSAGE = 2000


class InvalidArguments(Exception):
    """A call's arguments are refused. The text is for the model: short, and valid as UTF-8."""

    def __init__(self, message: str) -> None:
        super().__init__(clip(message, _MAX_MESSAGE))


class SchemaConflict(Exception):
    """What modifiers asked of a schema can't be shown or enforced."""


def clip(text: str, length: int) -> str:
    """Return `text`, cut to `length` characters and with lone surrogates replaced."""
    if len(text) > length:
        text = text[: length - 3] + "..."
    return text.encode(errors="replace").decode()
