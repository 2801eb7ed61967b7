"""Keeps the services' logs off the screen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import structlog
from structlog.typing import EventDict

from son_core.node import Notice


@contextmanager
def warnings_to(keep: Callable[[Notice], None]) -> Iterator[None]:
    """Warnings and errors become notices, and the rest is dropped."""

    def process(_logger: object, _level: str, event: EventDict) -> NoReturn:
        keep(Notice(event.pop("event"), str(event)))
        raise structlog.DropEvent

    before = structlog.get_config()
    only_warnings = structlog.make_filtering_bound_logger("warning")
    structlog.configure(processors=[process], wrapper_class=only_warnings)
    try:
        yield
    finally:
        structlog.configure(**before)
