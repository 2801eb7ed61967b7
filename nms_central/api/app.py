"""The web application: the API, its docs, the health check and the metrics."""

from importlib.metadata import version
from typing import Any, Literal

from fastapi import Depends, FastAPI
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import generate_latest
from pydantic import BaseModel

from nms_central.api import (
    alarms,
    baselines,
    cells,
    changes,
    clusters,
    control,
    events,
    exports,
    figures,
    maps,
    models,
    status,
    tokens,
    uploads,
)
from nms_central.api.gate import Gate
from nms_central.api.problems import RESPONSES, Problem, handle_errors
from nms_central.dashboard import mount_dashboard
from nms_central.nms import Nms

PREFIX = "/api/v1"
# A cell's id may hold slashes, so its history must be matched before the cell itself.
ROUTES = (
    *(status, events, figures, cells, changes, control, clusters, baselines),
    *(alarms, maps, models, uploads, exports, tokens),
)
DESCRIPTION = """Send a token as `Authorization: Bearer TOKEN`. Viewers read, operators also write,
and admins also manage tokens, limits and models. A write that is answered with 2xx is stored."""


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    database: bool


def create_app(nms: Nms, rate_limit_per_s: float) -> FastAPI:
    app = FastAPIOffline(
        title="son-controller",
        version=version("son-controller"),
        description=DESCRIPTION,
        static_url="/docs/static",
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.nms = nms
    handle_errors(app)
    app.add_middleware(Gate, tokens=lambda: nms.tokens, rate_per_s=rate_limit_per_s)
    # The gate has checked the token by then; this tells the schema.
    guarded: dict[str, Any] = {
        "dependencies": [Depends(HTTPBearer(auto_error=False))],
        "responses": RESPONSES,
    }
    for module in ROUTES:
        app.include_router(module.router, prefix=PREFIX, **guarded)

    @app.get("/healthz", tags=["status"])
    async def health() -> Health:
        """200 as long as the NMS runs: restarting it would not bring the database back."""
        stores = not nms.writer.fault
        return Health(status="ok" if stores else "degraded", database=stores)

    @app.get("/metrics", tags=["status"], response_class=PlainTextResponse, **guarded)
    def metrics() -> bytes:
        """For Prometheus."""
        return generate_latest()

    mount_dashboard(app)
    describe = app.openapi

    def openapi() -> dict[str, Any]:
        schema = describe()
        schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
    return app
