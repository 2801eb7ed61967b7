"""The planner in a process of its own, so that a long search stalls no round and no lease."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from nms_central.plans import Plan, PlanRequest
from son_core.errors import InputError
from son_core.node import LOG, NMS, PLANNER, Envelope, Notice, notice

log = structlog.get_logger()


class PlannerProcess:
    """Starts with the first request, and again from the stored state if it has died."""

    def __init__(self, deliver: Callable[[str, object], None]) -> None:
        self._deliver = deliver
        self._process: subprocess.Popen[bytes] | None = None
        self.problem = ""  # why the last request gave no plan

    def ask(self, request: PlanRequest, state: bytes | None) -> None:
        """The answer is delivered as from `PLANNER`, and always ends with a `Plan`."""
        if not self._process or self._process.poll() is not None:
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        arguments = (self._process, request, state)
        threading.Thread(target=self._exchange, args=arguments, daemon=True).start()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    def _exchange(
        self, process: subprocess.Popen[bytes], request: PlanRequest, state: bytes | None
    ) -> None:
        assert process.stdin and process.stdout
        try:
            pickle.dump((request, state), process.stdin)
            process.stdin.flush()
            answer: list[Envelope] = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            answer = _no_plan(request, "its process ended")
        if process is not self._process:
            return
        self.problem = ""
        for to, message in answer:
            if to == LOG and isinstance(message, Notice):
                log.warning(message.event, detail=message.detail)
                self.problem = message.detail
            else:
                self._deliver(PLANNER, message)


def _no_plan(request: PlanRequest, why: str) -> list[Envelope]:
    return [notice("planner failed", why), Envelope(NMS, Plan(request.window.round, None, None))]


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1.0)
    os._exit(0)


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    threading.Thread(target=_follow, args=(os.getppid(),), daemon=True).start()
    from nms_central.planner.node import PlannerNode  # the NMS itself does without numba

    node = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            request, state = pickle.load(sys.stdin.buffer)
            try:
                node = node or PlannerNode(state)
                answer = node.receive(NMS, request, time.monotonic())
            except InputError as error:
                answer = _no_plan(request, str(error))
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
