"""What every service process does: logs, metrics, and a clean stop."""

import signal
import sys
from collections.abc import Callable
from contextlib import closing, suppress

import structlog
from prometheus_client import start_http_server

from son_core.adapter import RadioAdapter
from son_core.errors import InputError
from son_core.node import RADIO
from son_wire.host import Host
from son_wire.radio import Pace, Radio
from son_wire.settings import RadioSettings, ServiceSettings
from son_wire.streams import RADIO_SERVICE, Streams
from son_wire.tls import Identity


class _Logger(structlog.WriteLogger):
    def msg(self, message: str) -> None:
        with suppress(OSError):  # a full disk must not end the service
            super().msg(message)

    debug = info = warning = error = critical = exception = msg


def start_observing(service: str, settings: ServiceSettings) -> None:
    """Log JSON lines to standard error, and serve metrics if the settings ask for it."""
    structlog.configure(
        processors=[
            lambda _logger, _level, event: {"service": service, **event},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=lambda *_: _Logger(sys.stderr),
    )
    if settings.metrics_listen:
        host, _, port = settings.metrics_listen.rpartition(":")
        try:
            start_http_server(int(port), host)
        except OSError as error:
            raise InputError(f"cannot listen on {settings.metrics_listen}: {error}") from error


def on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())


def connect(host: Host, name: str, identity: Identity) -> Streams:
    """Streams that carry this host's messages. Close them when done."""
    streams = Streams(name, identity, host.deliver)
    host.remote = streams.send
    return streams


def serve_radio(adapter: RadioAdapter, settings: RadioSettings, pace: Pace) -> None:
    """Serve the Radio service from an adapter, until SIGINT or SIGTERM."""
    host = Host(Radio(adapter, pace))
    on_stop_signal(host.stop)
    with closing(connect(host, RADIO, Identity.load(settings.certs_dir, RADIO))) as streams:
        streams.listen(RADIO_SERVICE, settings.radio_listen)
        structlog.get_logger().info("serving the radio", address=settings.radio_listen)
        host.run()
