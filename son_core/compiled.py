"""numba, for the simulator and the planner. Agents never import it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[FunctionT], FunctionT]:
    """`numba.njit`, cached on disk wherever it may write. Its own `cache=True` fails elsewhere."""

    def compile_(function: FunctionT) -> FunctionT:
        dispatcher: Any = numba.njit(**options)(function)
        with suppress(RuntimeError):  # a read-only install, and a read-only home
            dispatcher.enable_caching()
        return cast(FunctionT, dispatcher)

    return compile_
