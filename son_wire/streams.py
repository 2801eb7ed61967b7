"""Long-lived gRPC streams between named services, on a thread of their own.

Sending never blocks: each peer has a short queue that drops its oldest message, and the nodes
are built to do without any message.
"""

import asyncio
import re
import threading
from collections import deque
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import grpc
import structlog
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from son_core.errors import InputError
from son_core.node import NMS, RADIO, RESERVED
from son_wire.codec import MalformedError, decode, encode
from son_wire.tls import AGENT, Identity
from son_wire.v1 import nms_pb2, radio_pb2, x2_pb2

MAX_MESSAGE_BYTES = 512 * 2**20
QUEUE_LENGTH = 16
REDIAL_S = 0.25
NAME_KEY = "son-name"
AGENT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),  # keepalive alone does not notice a frozen peer
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.so_reuseport", 0),  # a port in use is an error, not a shared one
]

log = structlog.get_logger()
T = TypeVar("T")


@dataclass(frozen=True)
class Service:
    name: str
    method: str
    request: type[Message]
    response: type[Message]
    server_role: str
    client_roles: tuple[str, ...]


X2_SERVICE = Service(
    "son_wire.v1.X2Service", "Share", x2_pb2.ShareRequest, x2_pb2.ShareResponse, AGENT, (AGENT,)
)
NMS_SERVICE = Service(
    "son_wire.v1.NmsService", "Attend", nms_pb2.AttendRequest, nms_pb2.AttendResponse, NMS, (AGENT,)
)
RADIO_SERVICE = Service(
    "son_wire.v1.RadioService",
    "Control",
    radio_pb2.ControlRequest,
    radio_pb2.ControlResponse,
    RADIO,
    (AGENT, NMS),
)


def open_channel(address: str, role: str, identity: Identity) -> grpc.aio.Channel:
    """A channel that accepts only a server whose certificate has this role."""
    options = [*OPTIONS, ("grpc.ssl_target_name_override", role)]
    return grpc.aio.secure_channel(address, identity.for_client(), options)


class _Outbox:
    def __init__(self, envelope: type[Message]) -> None:
        self._envelope = envelope
        self._queue: deque[object] = deque(maxlen=QUEUE_LENGTH)
        self._filled = asyncio.Event()

    def put(self, message: object) -> None:
        self._queue.append(message)
        self._filled.set()

    async def drain(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        while await self._filled.wait():
            self._filled.clear()
            while self._queue:
                await write(encode(self._queue.popleft(), self._envelope))


class Streams:
    """One service's connections. `deliver(sender, message)` is called on the streams' thread."""

    def __init__(
        self, name: str, identity: Identity, deliver: Callable[[str, object], None]
    ) -> None:
        self._name, self._identity, self._deliver = name, identity, deliver
        self._outboxes: dict[str, _Outbox] = {}
        self._links: dict[Service, dict[str, tuple[str, asyncio.Task[None]]]] = {}
        self._server: grpc.aio.Server | None = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="streams", daemon=True).start()

    def listen(self, service: Service, address: str) -> int:
        """Serve the service and the standard health check. Returns the port."""
        return self._wait_for(self._listen(service, address))

    def dial(self, service: Service, addresses: Mapping[str, str]) -> None:
        """Keep a stream open to this service of each of these peers, and of no others."""
        self._loop.call_soon_threadsafe(self._dial, service, addresses)

    def send(self, to: str, message: object) -> None:
        self._loop.call_soon_threadsafe(self._post, to, message)

    def close(self) -> None:
        self._wait_for(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _post(self, to: str, message: object) -> None:
        if outbox := self._outboxes.get(to):
            outbox.put(message)

    async def _close(self) -> None:
        if self._server:
            await self._server.stop(grace=None)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _listen(self, service: Service, address: str) -> int:
        async def attend(requests: AsyncIterable[bytes], context: Any) -> None:
            await self._attend(service, requests, context)

        method: Any = grpc.stream_stream_rpc_method_handler(attend)
        handler = grpc.method_handlers_generic_handler(service.name, {service.method: method})
        self._server = server = grpc.aio.server(handlers=[handler], options=OPTIONS)
        checks = health.aio.HealthServicer()
        await checks.set(service.name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        try:
            port = server.add_secure_port(address, self._identity.for_server())
        except RuntimeError as error:
            raise InputError(
                f"cannot listen on {address}: it is in use or not an address of this machine, "
                "or the certificate is damaged"
            ) from error
        await server.start()
        return port

    async def _attend(self, service: Service, requests: AsyncIterable[bytes], context: Any) -> None:
        role = b"".join(context.auth_context().get("x509_common_name", ())).decode()
        if role not in service.client_roles:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, f"not for the role {role!r}")
        name = dict(context.invocation_metadata()).get(NAME_KEY, "") if role == AGENT else role
        if role == AGENT and (name in RESERVED or not AGENT_NAME.fullmatch(name)):
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"{NAME_KEY} must name an agent")
        outbox = _Outbox(service.response)
        if service is not X2_SERVICE:  # where each agent sends on the stream that it dialled
            self._outboxes[name] = outbox
        try:
            await self._exchange(name, requests, service.request, outbox, context.write)
        except MalformedError as error:
            log.warning("message refused", sender=name, detail=str(error))
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        finally:
            if self._outboxes.get(name) is outbox:
                del self._outboxes[name]

    def _dial(self, service: Service, addresses: Mapping[str, str]) -> None:
        links = self._links.setdefault(service, {})
        for name, (address, task) in list(links.items()):
            if addresses.get(name) != address:
                task.cancel()
                del links[name], self._outboxes[name]
        for name in addresses.keys() - links.keys():
            self._outboxes[name] = outbox = _Outbox(service.request)
            task = asyncio.create_task(self._keep_open(service, name, addresses[name], outbox))
            links[name] = (addresses[name], task)

    async def _keep_open(self, service: Service, name: str, address: str, outbox: _Outbox) -> None:
        last_fault = ""
        async with open_channel(address, service.server_role, self._identity) as channel:
            method: Any = channel.stream_stream(f"/{service.name}/{service.method}")
            while True:
                call, fault = method(metadata=[(NAME_KEY, self._name)]), "it closed the stream"
                try:
                    await self._exchange(name, call, service.response, outbox, call.write)
                except grpc.aio.AioRpcError as error:
                    fault = error.details() or error.code().name
                except MalformedError as error:
                    fault = str(error)
                finally:
                    call.cancel()
                if fault != last_fault:
                    log.info("not connected", peer=name, address=address, detail=fault)
                last_fault = fault
                await asyncio.sleep(REDIAL_S)

    async def _exchange(
        self,
        peer: str,
        incoming: AsyncIterable[bytes],
        envelope: type[Message],
        outbox: _Outbox,
        write: Callable[[bytes], Awaitable[None]],
    ) -> None:
        writer = asyncio.create_task(outbox.drain(write))
        try:
            async for data in incoming:
                self._deliver(peer, decode(data, envelope))
        finally:
            writer.cancel()
            # A broken stream fails the writer too, and the reader has the better account of it.
            await asyncio.gather(writer, return_exceptions=True)
