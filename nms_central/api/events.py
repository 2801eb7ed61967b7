"""The live stream."""

import asyncio
import time
from collections.abc import AsyncIterator
from itertools import count
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from nms_central.api.access import Caller, Service
from nms_central.api.status import get_summary

router = APIRouter(tags=["status"])
EVERY_S, KEEP_ALIVE_S = 0.5, 15.0


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/events", response_class=EventStream)
def stream_events(
    nms: Service,
    token: Caller,
    limit: Annotated[int | None, Query(ge=1, description="End after this many.")] = None,
) -> EventStream:
    """Server-sent events: a `summary` whenever it changes, up to twice a second."""

    async def events() -> AsyncIterator[str]:
        last, sent_s, numbers = "", 0.0, count(1)
        while nms.tokens[token.digest].is_valid(time.time()) and not nms.closing:
            summary = (await run_in_threadpool(get_summary, nms)).model_dump_json()
            if summary != last or time.monotonic() > sent_s + KEEP_ALIVE_S:
                last, sent_s = summary, time.monotonic()
                yield f"event: summary\ndata: {summary}\n\n"
                if next(numbers) == limit:
                    return
            await asyncio.sleep(EVERY_S)

    return EventStream(events(), headers={"X-Accel-Buffering": "no"})
