import time


def until(condition, timeout_s=120.0):
    """Wait for a condition, and return its value."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"still false after {timeout_s} s"
        time.sleep(0.05)
    return value
