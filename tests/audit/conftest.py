import time

import pytest


class Clock:
    def __init__(self):
        self.nanoseconds = time.time_ns()

    def wait(self, seconds):
        self.nanoseconds += seconds * 10**9


@pytest.fixture
def clock(monkeypatch):
    """Time stands still, until a test waits."""
    stopped = Clock()
    monkeypatch.setattr(time, "time_ns", lambda: stopped.nanoseconds)
    return stopped
