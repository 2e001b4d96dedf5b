"""From a framework's run to the session that serves it."""

from collections.abc import Callable
from typing import Any, TypeAlias

from toolmod.core.errors import ConfigurationError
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
