"""Counts and lists as people write them."""

from collections.abc import Sequence


def counted(count: float, noun: str) -> str:
    """Such as "1 cell" and "1,200 cells"."""
    return f"{count:,.10g} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
