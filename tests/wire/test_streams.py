"""Real gRPC on loopback: who gets in, and what happens to nonsense."""

from contextlib import closing
from queue import Queue
from types import SimpleNamespace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from son_core.errors import InputError
from son_core.messages import Hello, RadioState
from son_core.node import NMS, RADIO
from son_wire.certificates import ensure_certificates
from son_wire.codec import encode
from son_wire.streams import NAME_KEY, RADIO_SERVICE, Streams
from son_wire.tls import AGENT, Identity

HELLO = encode(Hello("digest"), RADIO_SERVICE.request)


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certs")
    for owner in ("ours", "theirs"):
        ensure_certificates(folder / owner)
    return lambda role, owner="ours": Identity.load(folder / owner, role)


@pytest.fixture
def server(identity):
    inbox = Queue()
    with closing(Streams(RADIO, identity(RADIO), lambda *mail: inbox.put(mail))) as streams:
        address = f"127.0.0.1:{streams.listen(RADIO_SERVICE, '127.0.0.1:0')}"
        yield SimpleNamespace(streams=streams, address=address, inbox=inbox)


def channel_to(server, credentials, role=RADIO):
    options = [("grpc.ssl_target_name_override", role), ("grpc.enable_http_proxy", 0)]
    return grpc.secure_channel(server.address, credentials, options)


def outcome(channel, data=HELLO, name="a"):
    with channel:
        method = channel.stream_stream(f"/{RADIO_SERVICE.name}/{RADIO_SERVICE.method}")
        call = method(iter([data]), metadata=[(NAME_KEY, name)], timeout=20)
        return call.code(), call.details()


def test_messages_flow_both_ways_and_the_nms_is_named_by_its_certificate(server, identity):
    answers = Queue()
    with closing(Streams("anything", identity(NMS), lambda *mail: answers.put(mail))) as client:
        client.dial(RADIO_SERVICE, {RADIO: server.address})
        client.send(RADIO, Hello("digest"))
        assert server.inbox.get(timeout=20) == (NMS, Hello("digest"))
        server.streams.send(NMS, RadioState(7))
        assert answers.get(timeout=20) == (RADIO, RadioState(7))


def test_the_standard_health_check_answers(server, identity):
    with channel_to(server, identity(AGENT).for_client()) as channel:
        for service in ("", RADIO_SERVICE.name):
            request = health_pb2.HealthCheckRequest(service=service)
            answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=20)
            assert answer.status == answer.SERVING


def test_a_peer_with_no_certificate_or_a_strangers_is_not_heard(server, identity):
    authority, stranger = identity(AGENT).authority, identity(AGENT, "theirs")
    for channel in (
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]),
        channel_to(server, grpc.ssl_channel_credentials(authority)),
        channel_to(
            server, grpc.ssl_channel_credentials(authority, stranger.key, stranger.certificate)
        ),
    ):
        assert outcome(channel)[0] == grpc.StatusCode.UNAVAILABLE
    assert server.inbox.empty()


def test_a_server_of_another_role_is_not_trusted(server, identity):
    channel = channel_to(server, identity(AGENT).for_client(), role=NMS)
    assert outcome(channel)[0] == grpc.StatusCode.UNAVAILABLE


def test_an_agent_cannot_pass_for_the_nms_nor_a_radio_for_an_agent(server, identity):
    as_agent, as_radio = (
        channel_to(server, identity(role).for_client()) for role in (AGENT, RADIO)
    )
    assert outcome(as_agent, name=NMS)[0] == grpc.StatusCode.INVALID_ARGUMENT
    assert outcome(as_radio)[0] == grpc.StatusCode.PERMISSION_DENIED
    assert server.inbox.empty()


def test_a_malformed_message_gets_an_error_and_the_server_carries_on(server, identity):
    credentials = identity(AGENT).for_client()
    code, details = outcome(channel_to(server, credentials), b"\xff\xff\xff")
    assert code == grpc.StatusCode.INVALID_ARGUMENT
    assert "malformed ControlRequest" in details
    assert outcome(channel_to(server, credentials))[0] == grpc.StatusCode.OK
    assert server.inbox.get(timeout=20) == ("a", Hello("digest"))


def test_a_port_in_use_is_a_clear_error(server, identity):
    with (
        closing(Streams(RADIO, identity(RADIO), print)) as second,
        pytest.raises(InputError, match="in use"),
    ):
        second.listen(RADIO_SERVICE, server.address)


def test_certificates_are_made_once_and_keys_are_private(tmp_path):
    assert ensure_certificates(tmp_path)
    first = Identity.load(tmp_path, AGENT)
    assert not ensure_certificates(tmp_path)
    assert Identity.load(tmp_path, AGENT) == first
    assert {key.stat().st_mode & 0o777 for key in tmp_path.rglob("*.key")} == {0o600}
    assert ensure_certificates(tmp_path, renew=True)
    assert Identity.load(tmp_path, AGENT) != first
