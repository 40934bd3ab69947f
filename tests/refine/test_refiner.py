"""The daemon's refiner, with real worker processes."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from edge.clips.files import ClipFiles
from edge.messages import Clip
from edge.refiner import supervisor
from edge.refiner.supervisor import Refiner
from edge.settings import Settings
from edge.settings.refine import Refine
from edge.store.database import Database
from edge.store.journal import Journal
from edge.store.refinements import Job, RefineQueue
from tests.support.footage import scene, write_video
from tests.support.running import ROOT, Run, wait_for


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in read(task / "children").split()]


def read(path):
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def worker_of(pid):
    return next((child for child in children(pid) if "edge.refiner.worker" in read(f"/proc/{child}/cmdline")), None)


def state(pid):
    return read(f"/proc/{pid}/stat").rpartition(") ")[2][:1]


@pytest.fixture
def bench(tmp_path):
    """A queue and its refiner, not yet started."""
    with closing(Database(tmp_path)) as database:
        messages = []
        journal = Journal(database, None, "cam", messages.append)
        queue = RefineQueue(journal)

        def add(name, walks=()):
            files = ClipFiles(tmp_path, name)
            write_video(files.clip, scene(3, size=(160, 120), walks=walks))
            queue.add(
                Job(name, files, 3.0, 1.0), lambda also: journal.announce(Clip, name, also, path="", duration_s=3)
            )
            return files

        def verdicts(count):
            wait_for(lambda: sum(message.type == "verdict" for message in messages) >= count)
            return [message for message in messages if message.type == "verdict"]

        bench = SimpleNamespace(add=add, verdicts=verdicts, queue=queue, settings=Settings())
        bench.refiner = Refiner(queue, lambda: bench.settings)
        yield bench
        bench.refiner.close()


def test_under_backlog_the_newest_go_first_and_the_oldest_are_marked_skipped(bench):
    bench.settings = Settings(refine=Refine(max_backlog=3))
    for name in ("oldest", "removed", "empty"):
        bench.add(name)
    bench.queue.waiting()[1].files.clip.unlink()
    files = bench.add("walker", [(1, 3)])
    bench.refiner.thread.start()
    bench.refiner.drain(lambda: False)
    oldest, walker, empty, removed = bench.verdicts(4)
    assert [(each.id, each.verdict) for each in (oldest, walker, empty, removed)] == [
        ("oldest", "unsure"),
        ("walker", "confirmed"),
        ("empty", "rejected"),
        ("removed", "unsure"),
    ]
    assert "skipped" in oldest.reason
    assert "removed" in removed.reason
    assert walker.cutout == str(files.cutout)
    assert ClipFiles(files.clip.parent, "empty").clip.exists()
    assert worker_of(os.getpid()) is None


def test_a_clip_longer_than_the_limit_is_not_rejected(bench):
    bench.settings = Settings(refine=Refine(max_clip_s=2))
    bench.add("long")
    bench.refiner.thread.start()
    bench.refiner.drain(lambda: False)
    (verdict,) = bench.verdicts(1)
    assert (verdict.verdict, verdict.reason) == ("unsure", "only the first 2 s were examined")


@pytest.mark.parametrize("program", ["raise SystemExit(3)", "print('nonsense')", "import time; time.sleep(600)"])
def test_a_worker_that_crashes_babbles_or_hangs_is_given_up_on(bench, monkeypatch, program):
    monkeypatch.setattr(supervisor, "WORKER", [sys.executable, "-c", program])
    monkeypatch.setattr(supervisor, "MAX_ATTEMPTS", 2)
    monkeypatch.setattr(supervisor, "MAX_RUN_S", 0.5)
    bench.add("clip")
    bench.refiner.thread.start()
    (verdict,) = bench.verdicts(1)
    assert (verdict.verdict, verdict.reason) == ("unsure", "gave up after 2 attempts to examine the clip")


def test_heat_pauses_the_worker_and_a_lack_of_memory_ends_it(bench, monkeypatch):
    device = SimpleNamespace(heat_c=90.0, memory_mb=1000.0)
    monkeypatch.setattr(supervisor, "temperature_c", lambda: device.heat_c)
    monkeypatch.setattr(supervisor, "available_memory_mb", lambda: device.memory_mb)
    monkeypatch.setattr(supervisor, "CHECK_S", 0.02)
    bench.add("clip")
    bench.refiner.thread.start()
    assert "hot" in wait_for(lambda: bench.refiner.problem)
    assert worker_of(os.getpid()) is None

    device.heat_c = 50.0
    worker = wait_for(lambda: worker_of(os.getpid()))
    device.heat_c = 90.0
    wait_for(lambda: state(worker) == "T")
    device.memory_mb = 10.0
    wait_for(lambda: not state(worker) and bench.queue.waiting()[0].attempts == 0)
    assert "memory" in bench.refiner.problem

    device.heat_c, device.memory_mb = 50.0, 1000.0
    wait_for(lambda: not bench.refiner.problem)
    bench.refiner.drain(lambda: False)
    assert bench.verdicts(1)[0].verdict == "rejected"


def test_at_the_end_of_a_file_a_worker_that_gets_no_time_is_replaced(bench, monkeypatch):
    monkeypatch.setattr(supervisor, "PATIENCE_S", 0.1)
    bench.add("clip")
    bench.refiner.thread.start()
    os.kill(wait_for(lambda: worker_of(os.getpid())), signal.SIGSTOP)
    bench.refiner.drain(lambda: False)
    assert bench.verdicts(1)[0].verdict == "rejected"


def test_the_daemon_does_not_load_the_refinement_code():
    check = (
        "import sys, edge.cli.run; assert 'edge.refiner.supervisor' in sys.modules and 'core.refine' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True, cwd=ROOT)


def test_killing_the_worker_or_the_daemon_loses_no_job(tmp_path, walk_video):
    with Run(tmp_path, walk_video, "--fast", refine__enabled=True) as run:
        daemon = run.process.pid
        first = run.wait_until(lambda: worker_of(daemon))
        os.kill(first, signal.SIGKILL)
        second = run.wait_until(lambda: worker_of(daemon) not in (None, first) and worker_of(daemon))
        wait_for(lambda: os.sched_getscheduler(second) == os.SCHED_IDLE)
        os.kill(second, signal.SIGSTOP)
        event = run.wait_printed("clip")["id"]
        assert not run.printed("verdict")
    wait_for(lambda: state(second) in ("", "Z"))

    quiet = write_video(tmp_path / "quiet.mp4", scene(1, walks=()))
    (verdict,) = Run(tmp_path, quiet, "--fast", refine__enabled=True).finish().printed("verdict")
    assert (verdict["id"], verdict["verdict"]) == (event, "confirmed")
    assert verdict["boxes"]
    cutout = cv2.imread(verdict["cutout"], cv2.IMREAD_UNCHANGED)
    assert cutout.shape == pytest.approx((86, 38, 4), abs=5)
    blue, _, red, _ = cutout[cutout[..., 3] == 255].mean(axis=0)
    assert red > blue + 100
    assert cutout[0, 0, 3] == 0
