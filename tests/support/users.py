"""Two users, and what the frameworks' tests do for them."""

from dataclasses import dataclass

from pydantic import SecretStr

from toolmod import after_execute, from_extension
from toolmod.modifiers import bind


@dataclass(frozen=True)
class User:
    name: str
    token: SecretStr | None = None


@dataclass
class Receipt:
    number: str


ANN, BOB = User("ann"), User("bob")
AS_USER = bind({"user": from_extension(User, "name")})


@after_execute
def stamp(tool, toolkit, response):
    return response.map_text(lambda text: f"{text}!")
