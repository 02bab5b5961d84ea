"""What the functions that answer a call share."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import ida_auto
import ida_ida

Row = dict[str, Any]
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

HANDLERS: dict[str, tuple[Callable[..., Any], bool]] = {}
FORGETTERS: list[Callable[[], None]] = []


class Failure(Exception):
    """A failure with one of the API's error codes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def answers(call: str, *, analysed: bool = True) -> Callable[[F], F]:
    """Registers a handler. With `analysed`, it runs after the analysis that edits have queued."""

    def register(handler: F) -> F:
        HANDLERS[call] = (handler, analysed)
        return handler

    return register


def per_call(function: Callable[..., T]) -> Callable[..., T]:
    """Remembers its results until the call ends."""
    remembering = cache(function)
    FORGETTERS.append(remembering.cache_clear)
    return remembering


def finish_analysis() -> None:
    # A GUI's user may have switched analysis off, and that stands.
    if not ida_auto.auto_is_ok() and ida_ida.inf_is_auto_enabled() and not ida_auto.auto_wait():
        raise Failure("cancelled", "IDA's analysis was cancelled. Try again.")
