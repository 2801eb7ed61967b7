"""A researcher's controller, straight from a Python file. Only the lab ever loads one."""

import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from types import ModuleType

import numpy as np

from son_core.controllers import tuners
from son_core.errors import InputError
from son_core.learning import View, Wishes
from son_core.messages import Control
from son_core.network import Network

MODULE = "son_own_controller"
_ONE_AT_A_TIME = threading.Lock()  # a Dask worker may have threads, and they share `sys.modules`
tuners()  # cached before those threads start, or two could each make their own registry


@dataclass(frozen=True)
class OwnController:
    """It carries the file's contents, so workers need no copy of the file."""

    path: str
    source: bytes

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Make `path` a controller's name. The file runs afresh, so seeds share no state."""
        module, faults = ModuleType(MODULE), list[InputError]()

        @contextmanager
        def blamed() -> Iterator[None]:
            try:
                yield
            except (Exception, SystemExit) as error:
                faults.append(self._located(error))
                raise faults[0] from None

        class Insulated:
            """Hands out copies: arrays changed in place would reach the radio past the guard."""

            def __init__(self, network: Network, control: Control) -> None:
                with blamed():
                    self._inner = module.Controller(deepcopy(network), control)

            def decide(self, view: View) -> Wishes:
                with blamed():
                    return _checked(self._inner.decide(deepcopy(view)), len(view.rules))

        with _ONE_AT_A_TIME:
            module.__file__, sys.modules[MODULE] = self.path, module
            tuners()[self.path] = EntryPoint(self.path, f"{MODULE}:__tuner__", "son.controllers")
            try:
                with blamed():
                    exec(compile(self.source, self.path, "exec"), vars(module))
                if "Controller" not in vars(module):
                    raise InputError(f"{self.path}: it must define a class named Controller")
                vars(module)["__tuner__"] = Insulated
                yield
            except InputError as error:
                # An agent outlives its controller's fault, and reports it without the line.
                raise (faults[0] if faults else error) from None
            finally:
                del tuners()[self.path], sys.modules[MODULE]

    def _located(self, error: BaseException) -> InputError:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == self.path]
        place = f"{self.path}, line {lines[-1]}" if lines else self.path
        return InputError(f"{place}: {type(error).__name__}: {error}")


def _checked(wishes: object, cells: int) -> Wishes:
    """One value stands for every cell."""
    if not isinstance(wishes, Wishes):
        raise TypeError(f"decide must return Wishes, not {type(wishes).__name__}")
    for name in "tilt_deg", "power_dbm", "reason":
        if (shape := np.shape(getattr(wishes, name))) not in ((), (cells,)):
            raise ValueError(f"{name} has shape {shape}; give one value, or {cells}")
    return Wishes(
        np.full(cells, wishes.tilt_deg, dtype=float),
        np.full(cells, wishes.power_dbm, dtype=float),
        np.full(cells, wishes.reason),
    )
