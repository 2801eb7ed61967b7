"""Services as child processes that never outlive their parent."""

import importlib
import multiprocessing
import os
import signal
import socket
import threading
import time
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from son_core.errors import InputError

STOP_PATIENCE_S = 5.0
# Imported once and forked from: a fresh interpreter for each of 21 agents would take seconds.
PRELOAD = [__name__, "typer", "son_agent.service", "son_agent.rlfnn.tuner"]


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


class Processes:
    def __init__(self, log_dir: Path) -> None:
        self._log_dir = log_dir
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(PRELOAD)
        self._errors, self._report = self._context.Pipe(duplex=False)
        self.running: dict[str, BaseProcess] = {}

    def start(
        self, name: str, settings_class: str, values: dict[str, object], *more: object
    ) -> None:
        """Call the `serve` beside "module.Settings". Only the child imports the module."""
        self._log_dir.mkdir(parents=True, exist_ok=True)
        arguments = (self._log_dir / f"{name}.log", self._report, settings_class, values, more)
        process = self._context.Process(target=_serve, name=name, args=arguments)
        process.start()
        self.running[name] = process

    def ended(self, timeout_s: float) -> list[str]:
        """Wait for processes to end, and name them. One's `InputError` is raised here."""
        wait([self._errors, *(each.sentinel for each in self.running.values())], timeout_s)
        ended = [name for name, process in self.running.items() if not process.is_alive()]
        if self._errors.poll():
            raise InputError(self._errors.recv())
        for name in ended:
            del self.running[name]
        return ended

    def last_words(self, name: str) -> str:
        lines = (self._log_dir / f"{name}.log").read_text(errors="replace").splitlines()
        return lines[-1] if lines else "its log is empty"

    def close(self) -> None:
        for process in self.running.values():
            process.terminate()
        deadline_s = time.monotonic() + STOP_PATIENCE_S
        for process in self.running.values():
            process.join(max(deadline_s - time.monotonic(), 0.0))
            process.kill()
            process.join()


def _serve(
    log: Path,
    report: Connection,
    settings_class: str,
    values: dict[str, object],
    more: tuple[object, ...],
) -> None:
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    threading.Thread(target=_follow_parent, daemon=True).start()
    module_name, _, class_name = settings_class.rpartition(".")
    module = importlib.import_module(module_name)
    try:
        module.serve(getattr(module, class_name).load(**values), *more)
    except InputError as error:
        report.send(str(error))


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
