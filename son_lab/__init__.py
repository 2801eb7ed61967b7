"""Experiments in one process: runs, training, comparisons and reports."""


def agent_name(index: int) -> str:
    return f"agent-{index + 1:03}"
