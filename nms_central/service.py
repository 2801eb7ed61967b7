"""The NMS as a process."""

import logging
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import structlog
import uvicorn
from sqlalchemy.exc import SQLAlchemyError

from nms_central.api.app import create_app
from nms_central.nms import Nms
from nms_central.options import check_control
from nms_central.settings import NmsSettings
from nms_central.store.database import Database, cause
from nms_central.store.retention import Retention
from nms_central.store.tokens import load_tokens, new_secret, set_admin_token
from nms_central.store.writer import PASSING
from nms_central.webhook import Webhook
from son_core.errors import InputError
from son_core.files.source import write_atomic
from son_core.node import NMS, RADIO
from son_wire.process import on_stop_signal, start_observing
from son_wire.streams import NMS_SERVICE, RADIO_SERVICE, Streams
from son_wire.tls import Identity

__all__ = ["NmsSettings", "serve"]

RETRY_S = 1.0
HTTP_PATIENCE_S = 1

log = structlog.get_logger()


def serve(settings: NmsSettings) -> None:
    """Until SIGINT or SIGTERM."""
    start_observing(NMS, settings)
    sys.setswitchinterval(0.001)  # a request should not wait long behind a large round
    check_control(settings.control)
    identity, webhook_url = Identity.load(settings.certs_dir, NMS), settings.webhook
    database = Database(settings.secret("database_url"), settings.secret("database_password"))
    with ExitStack() as stack:
        # The ports come first: a second NMS started by mistake must not take the database over.
        listener = stack.enter_context(_listen(settings.http_listen))
        nms: Nms | None = None
        streams = Streams(NMS, identity, lambda *mail: nms.host.deliver(*mail) if nms else None)
        stack.enter_context(closing(streams)).listen(NMS_SERVICE, settings.nms_listen)
        _open(database, settings)
        retention = Retention(settings.retention_days)
        nms = Nms(database, settings.control, settings.expected_agents, retention)
        stack.enter_context(closing(nms))
        nms.host.remote = streams.send
        on_stop_signal(nms.host.stop)
        streams.dial(RADIO_SERVICE, {RADIO: settings.radio_address})
        if webhook_url:
            stack.enter_context(closing(Webhook(webhook_url, database, nms.writer)))
        stack.enter_context(_serving(nms, listener, settings))
        log.info("NMS started", http=settings.http_listen, database=database.where)
        nms.host.run()
    if nms.fatal:
        raise nms.fatal


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), int(port)), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open(database: Database, settings: NmsSettings) -> None:
    """The database may be starting too, so wait for it."""
    deadline_s = time.monotonic() + settings.database_wait_s
    while True:
        try:
            database.open()
            _ensure_token(database, settings)
            return
        except SQLAlchemyError as error:
            if not isinstance(error, PASSING) or time.monotonic() >= deadline_s:
                raise InputError(f"{database.where}: {cause(error)}") from None
            log.warning("waiting for the database", detail=cause(error))
            time.sleep(RETRY_S)


def _ensure_token(database: Database, settings: NmsSettings) -> None:
    path = settings.admin_token_file
    given = settings.secret("admin_token") if not path or path.exists() else ""
    if not (given.isascii() and given.isprintable()):
        raise InputError("admin_token: only printable ASCII fits in an HTTP header")
    with database.engine.begin() as connection:
        if not given and load_tokens(connection):
            return
        secret = given or new_secret()
        set_admin_token(connection, secret, time.time())
        if path and not given:
            write_atomic(path, secret + "\n", mode=0o600)
    if not given and not path:
        print(f"The admin token, which is not shown again: {secret}", flush=True)


@contextmanager
def _serving(nms: Nms, listener: socket.socket, settings: NmsSettings) -> Iterator[None]:
    logging.getLogger("uvicorn").addHandler(_Structured())
    config = uvicorn.Config(
        create_app(nms, settings.rate_limit_per_s),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=HTTP_PATIENCE_S,
        ssl_certfile=settings.https_cert,
        ssl_keyfile=settings.https_key,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(
            f"{settings.https_cert}: not a certificate for that key: {error}"
        ) from None
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = nms.closing = True
        thread.join(2 * HTTP_PATIENCE_S)


class _Structured(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.warning("web server", detail=record.getMessage(), exc_info=record.exc_info)
