"""One node's NETCONF session, and the transaction that changes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import ceil
from typing import Any

from ncclient import NCClientError, manager
from ncclient.operations import RaiseMode, RPCError
from ncclient.transport import SSHSession
from paramiko import SSHException

from son_core.adapter import AdapterError
from son_gateway.netconf.options import NetconfOptions, Node
from son_gateway.netconf.paths import Element

FAULTS = (NCClientError, SSHException, OSError, EOFError, ValueError, SyntaxError)


class Declined(Exception):
    """The node answered, and said no."""


class Session:
    """Connects when first needed, and again after any fault."""

    def __init__(self, node: Node, options: NetconfOptions) -> None:
        self.name = f"{node.host}:{node.port}"
        self._node, self._options = node, options
        self._ssh: Any = None
        self._client: Any = None

    def read(self, subtree: Element, with_state: bool = False) -> Element:
        """The running configuration, with state data if asked for."""
        try:
            with self._connection() as client:
                reply = client.get(subtree) if with_state else client.get_config("running", subtree)
                data: Element | None = reply.data_ele
        except Declined as error:
            raise AdapterError(f"{self.name}: {error}") from None
        if data is None:
            raise AdapterError(f"{self.name}: its reply holds no data")
        return data

    def write(self, prepare: Callable[[], Element | None], took: Callable[[], bool]) -> None:
        """Under the locks, make the edit that `prepare` gives, and keep it if it `took`.

        `Declined` means that the node said no. After `AdapterError` the outcome is unknown.
        """
        with self._connection() as client:
            offers = client.server_capabilities
            target = "candidate" if ":candidate" in offers else "running"
            stores = dict.fromkeys(
                [target, "running"] if ":writable-running" in offers else [target]
            )
            for store in stores:
                client.lock(store)
            if (config := prepare()) is not None:
                if target == "candidate":
                    self._commit(client, config, took)
                else:
                    undo = "rollback-on-error" if ":rollback-on-error" in offers else None
                    client.edit_config(
                        config, target=target, default_operation="none", error_option=undo
                    )
                    _require(took())
            for store in reversed(stores):
                client.unlock(store)

    def close(self) -> None:
        """Ending a session frees its locks, and undoes its unconfirmed commit and its edits."""
        ssh, self._ssh, self._client = self._ssh, None, None
        if ssh and ssh.transport:
            with suppress(*FAULTS):
                ssh.close()

    def _commit(self, client: Any, config: Element, took: Callable[[], bool]) -> None:
        # There is no <validate>: after one, yuma123 acknowledges the commit and drops it.
        confirmed = ":confirmed-commit" in client.server_capabilities
        client.discard_changes()  # the candidate may lag behind edits made directly in running
        try:
            client.edit_config(config, target="candidate", default_operation="none")
            client.commit(confirmed=confirmed, timeout=str(ceil(4 * self._options.timeout_s)))
        except RPCError:
            client.discard_changes()
            raise
        _require(took())
        if confirmed:
            client.commit()

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        try:
            if not (self._client and self._client.connected):
                self._connect()
            yield self._client
        except (RPCError, Declined) as error:
            if self._client:
                with suppress(*FAULTS):  # its reply shows that the node has cleaned up
                    self._client.close_session()
            self.close()
            raise Declined(_cause(error)) from None
        except FAULTS as error:
            self.close()
            raise AdapterError(f"{self.name}: {str(error) or type(error).__name__}") from None

    def _connect(self) -> None:
        self.close()
        options, handler = self._options, manager.make_device_handler(None)
        secret = options.password_file
        self._ssh = SSHSession(handler)
        self._ssh.connect(
            self._node.host,
            self._node.port,
            timeout=options.timeout_s,
            username=options.username,
            password=secret and secret.read_text().rstrip("\r\n"),
            key_filename=options.key_file and str(options.key_file),
            hostkey_b64=self._node.host_key,
            allow_agent=False,
            look_for_keys=False,
        )
        self._client = manager.Manager(
            self._ssh, handler, timeout=options.timeout_s, raise_mode=RaiseMode.ERRORS
        )


def _require(took: bool) -> None:
    if not took:
        raise Declined("it acknowledged the change, but the read-back does not show it")


def _cause(error: Exception) -> str:
    first = (getattr(error, "errors", None) or [error])[0]
    tag = getattr(first, "tag", None)
    if tag in ("lock-denied", "resource-denied", "in-use"):
        return f"someone else has locked it or has uncommitted edits ({tag})"
    return f"{tag}: {first}" if tag else str(first)
