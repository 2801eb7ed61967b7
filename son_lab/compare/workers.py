"""Where runs happen: in this process, on this machine's cores or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from importlib.metadata import version
from multiprocessing.connection import Connection
from typing import Protocol, TypeVar

from son_core.errors import InputError

CONNECT_PATIENCE_S = 5

Item = TypeVar("Item")
Result = TypeVar("Result")


class Each(Protocol):
    def __call__(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of every item, in order. All three must be picklable."""


def in_turn(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return [function(item) for item in items]


@contextmanager
def workers(
    jobs: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Each]:
    """`jobs` processes, by default one a core, or the Dask scheduler at the address `cluster`."""
    with _on_cluster(cluster) if cluster is not None else _on_cores(jobs) as executor:

        def each(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
            futures = [executor.submit(function, item) for item in items]
            on_progress(0, len(futures))
            for done, future in enumerate(as_completed(futures), start=1):
                future.result()  # the first failure ends the whole job
                on_progress(done, len(futures))
            return [future.result() for future in futures]

        yield each


@contextmanager
def _on_cores(jobs: int | None) -> Iterator[Executor]:
    context = multiprocessing.get_context("spawn")
    listener, lifeline = context.Pipe(duplex=False)
    # The lifeline closes first, so that no failure or Ctrl-C waits for the runs under way.
    with listener, ProcessPoolExecutor(jobs, context, _follow, (listener,)) as pool, lifeline:
        try:
            yield pool
        except BrokenExecutor:
            raise InputError("a worker process died; if memory ran out, lower --jobs") from None


def _follow(listener: Connection) -> None:
    """End this worker as soon as the parent lets go of it, or dies."""

    def wait() -> None:
        listener.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _on_cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask: pip install 'son-controller[dask]'") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    place = f"--cluster {address}"
    if not address.strip():
        raise InputError("--cluster is empty: give the Dask scheduler's address")
    try:
        client = Client(address, timeout=CONNECT_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{place}: no Dask scheduler answers there ({error})") from None
    with client:
        releases, ours = client.run(version, "son-controller", on_error="return"), release()
        if not releases:
            raise InputError(f"{place}: the cluster has no workers")
        for worker, theirs in releases.items():
            if theirs != ours:
                raise InputError(f"{place}: worker {worker} lacks son-controller {ours}")
        yield client.get_executor(pure=False)


def release() -> str:
    return version("son-controller")
