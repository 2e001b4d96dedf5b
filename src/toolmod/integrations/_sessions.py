"""From a framework's run to the session that serves it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from toolmod.core.errors import ConfigurationError, MissingExtension
from toolmod.core.extensions import ToolCallExtensions
from toolmod.runtime.session import Session

Sessions: TypeAlias = Session | Callable[[Any], Session]
"""One session for every run, or a function from a run's context object to its session."""


def check_sessions(sessions: object) -> None:
    if not isinstance(sessions, Session) and not callable(sessions):
        raise ConfigurationError(
            f"Expected a session, or a function that returns one, not a {type(sessions).__name__}. "
            "For a toolbox, pass `toolbox.session()`."
        )


class Nobody:
    """The context before any run. Unlike `None`, it can be passed on as an extension."""

    def __bool__(self) -> bool:
        return False


@contextmanager
def listing_ahead(sessions: Sessions, context: object, instead: str) -> Iterator[object]:
    """Around a listing made before any run. Gives the context to make it for."""
    check_sessions(sessions)
    if context is not None or isinstance(sessions, Session):
        yield context
        return
    try:
        yield Nobody()
    except (AttributeError, LookupError, TypeError, MissingExtension) as error:
        raise ConfigurationError(
            "This framework fixes its tools before a run, and they can't be listed without a "
            f"context. Pass a `context=` to list them for, or use `{instead}`, which lists them "
            "for each run."
        ) from error


def session_for(sessions: Sessions, context: object) -> Session:
    """The run's session, with its context object, if it has one, as an extension."""
    session = sessions if isinstance(sessions, Session) else sessions(context)
    if not isinstance(session, Session):
        raise ConfigurationError(
            f"The function from a run's context must return a Session, not a "
            f"{type(session).__name__}."
        )
    if context is None:
        return session
    if isinstance(context, ToolCallExtensions):
        return session.with_extensions(context)
    extensions = ToolCallExtensions()
    extensions.insert(context)
    return session.with_extensions(extensions)
