"""Holds the timings to one core, and sums them up at the end."""

import os
from collections import defaultdict

import pytest

# Before JAX or BLAS starts any thread.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

_times = defaultdict(dict)


@pytest.fixture
def times():
    """For each case and contender, the seconds that one unit of work takes."""
    return _times


def pytest_terminal_summary(terminalreporter):
    from benchmarks.summary import summarise

    for line in summarise(_times) if _times else ():
        terminalreporter.write_line(line)
