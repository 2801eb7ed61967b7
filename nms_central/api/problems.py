"""Every error is answered as problem+json (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from nms_central.store.database import DamagedError, cause
from nms_central.store.writer import PASSING
from nms_central.workflow.actions import ConflictError
from son_core.errors import InputError

MEDIA_TYPE = "application/problem+json"
MEANINGS = {
    400: "The body cannot be read.",
    401: "The token is missing, unknown, expired or revoked.",
    403: "The token's role does not allow this.",
    404: "There is no such thing.",
    409: "The present state does not allow this.",
    412: "It has changed since the `If-Match` tag was read.",
    413: "The body is too large.",
    422: "The request is not valid.",
    429: "Too many requests.",
    503: "The database is away, or the NMS is too busy. Try again.",
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Conflict"])
    status: int = Field(examples=[409])
    detail: str = Field(examples=["S1-A is locked"])


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, meaning in MEANINGS.items()
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail.encode(errors="replace").decode()  # it may quote the request
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(body.model_dump_json(), status, {**retry, **(headers or {})}, MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, InputError, ConflictError, *PASSING):
        app.add_exception_handler(kind, _answer)
    app.add_exception_handler(Exception, _answer)


async def _answer(_request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"][1:] or first["loc"]))
            if first["type"] == "json_invalid":
                return problem(400, f"the body is not JSON, at character {place}")
            return problem(422, f"{place}: {first['msg'].removeprefix('Value error, ')}")
        case DamagedError():
            return problem(503, str(error))
        case InputError():
            return problem(422, str(error))
        case ConflictError():
            return problem(409, str(error))
        case SQLAlchemyError() if isinstance(error, PASSING):
            return problem(503, f"the database is away: {cause(error)}")
    return problem(500, "the NMS failed: its log has the cause")
