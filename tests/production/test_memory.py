"""The limit on all of a worker's jobs together, with real processes."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from fitserve.settings import MIB
from fitserve.worker import memory
from fitserve.worker.attempt import Attempt
from fitserve.worker.processes import Child
from parts import Process
from support import until

HOLD = "import sys, time; held = b'x' * int(sys.argv[1]); print('holding', flush=True); time.sleep(600)"


@pytest.fixture
def attempts(tmp_path):
    """Attempts whose processes hold so many MiB, oldest first."""
    with ExitStack() as stack:

        def start(*sizes):
            for seq, size in enumerate(sizes):
                command = ["python", "-c", HOLD, size * MIB]
                holder = stack.enter_context(Process(command, tmp_path / str(seq), process_group=0))
                until(holder.log.read_text)
                attempt = Attempt(SimpleNamespace(store=None), SimpleNamespace(id="", seq=seq, memory_bytes=None), int)
                attempt.child = Child(holder.process, None)
                yield attempt

        yield lambda *sizes: list(start(*sizes))


def test_jobs_that_fit_are_left_alone(attempts):
    running = attempts(60, 60)
    assert 40 * MIB < memory.enforce(running, 200 * MIB) < 80 * MIB
    assert not any(attempt.verdict for attempt in running)


def test_the_largest_later_job_makes_room_and_is_not_failed(attempts):
    oldest, large, small = running = attempts(120, 80, 20)
    assert memory.enforce(running, 200 * MIB) > 0
    assert (oldest.verdict, small.verdict) == (None, None)
    assert large.verdict.changes["memory_bytes"] > 160 * MIB
    assert large.child.process.wait(30) < 0


def test_a_job_too_large_by_itself_fails_and_displaces_none(attempts):
    large, small = running = attempts(120, 20)
    memory.enforce(running, 100 * MIB)
    assert (large.verdict.code, small.verdict) == ("out_of_memory", None)
