"""What the benchmarks of results share: options, seeds on all cores, and Markdown tables."""

import argparse
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np


def options(description: str, parts: Iterable[str]) -> argparse.Namespace:
    parts = list(parts)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=parts, help=f"of {', '.join(parts)}")
    parser.add_argument("--data", type=Path, help="the folder of public reference data")
    parser.add_argument("--first-seed", type=int, default=0, help="tune from 100")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    return parser.parse_args()


def over_seeds(given: argparse.Namespace, trial: Callable[[int], object]) -> np.ndarray:
    """[seed, ...]"""
    with ProcessPoolExecutor(given.jobs) as pool:
        return np.array(
            list(pool.map(trial, range(given.first_seed, given.first_seed + given.seeds)))
        )


def spread(values: np.ndarray, form: str = "+z.1f") -> str:
    """The mean, and the standard deviation between seeds."""
    return f"{values.mean():{form}} ± {values.std(ddof=len(values) > 1):{form.lstrip('+z')}}"


def header(*names: str) -> None:
    print()
    row(names)
    print("|---" * len(names) + "|")


def row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
