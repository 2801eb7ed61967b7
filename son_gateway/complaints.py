"""Logging for faults that are met again at every poll."""

import structlog

log = structlog.get_logger()


class Complaints:
    """Logs a fault when it appears or changes, and once more when it clears."""

    def __init__(self, warnings: list[str] | None = None) -> None:
        """With `warnings`, each new fault is also added there, for operators."""
        self._warnings = warnings
        self._open: dict[str, str] = {}

    def report(self, subject: str, fault: str) -> None:
        """`fault` is "" if all is well."""
        if fault == self._open.get(subject, ""):
            return
        self._open[subject] = fault
        if fault:
            log.warning(subject, detail=fault)
            if self._warnings is not None:
                self._warnings.append(f"{subject}: {fault}")
        else:
            log.info(subject, detail="cleared")
