"""Sends each node and statement to the function that is registered for its kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, TypeVar

from tflsp.values import Value

_Handler = TypeVar("_Handler", bound=Callable[..., Any])

# By `ast` class: expressions, and the small statements of a simple line. By `Statement.kind`: whole lines.
HANDLERS: Final[dict[type | str, Callable[..., Value]]] = {}


def handles(*kinds: type | str) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register
