"""Feeds queued clips to refiner processes, one process a clip, when the device can spare the effort."""

import logging
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, msgpack

from edge.backoff import Backoff
from edge.daemon.status import temperature_c
from edge.refiner.orders import Opinion, Order
from edge.settings import Settings
from edge.store.refinements import Job, RefineQueue

log = logging.getLogger(__name__)

WORKER = [sys.executable, "-P", "-m", "edge.refiner.worker"]
WORKER_MB = 150
"""What a refiner process needs beyond the libraries that it shares with the daemon."""
WITHHELD = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "CREDENTIALS_DIRECTORY")
MAX_ATTEMPTS = 5
MAX_RUN_S = 3600.0
"""Not counting pauses. Long enough for a small, busy device to compile the kernels too."""
PATIENCE_S = 15.0
"""On a machine that other work keeps busy, idle priority means never. Once a file has ended there is no live loop to
spare, so after this long the refiner starts again at ordinary priority."""
CHECK_S = 0.5
COOLING_C = 5.0
MEMORY = Path("/proc/meminfo")


def available_memory_mb() -> float:
    found = re.search(r"MemAvailable: +(\d+)", MEMORY.read_text()) if MEMORY.exists() else None
    return int(found[1]) / 1000 if found else float("inf")


class _Interrupted(Exception):
    """The attempt was called off, through no fault of the clip."""


class _Failed(Exception):
    pass


class Refiner:
    """Start `thread`. `settings` gives the settings now in force; `problem` says why it is paused, if it is."""

    def __init__(self, queue: RefineQueue, settings: Callable[[], Settings]) -> None:
        self.thread = threading.Thread(target=self._run, name="refiner", daemon=True)
        self.problem: str | None = None
        self._queue, self._settings = queue, settings
        self._wanted, self._closed = threading.Event(), threading.Event()
        self._hot = self._short = self._draining = self._urgent = False
        queue.on_added = self._wanted.set

    def drain(self, stopped: Callable[[], bool]) -> None:
        """Wait for the last verdict, as at the end of a file. Heat no longer pauses; a lack of memory ends the wait."""
        self._draining = True
        waiting, since_s = len(self._queue), time.monotonic()
        while len(self._queue) and self.thread.is_alive() and not (stopped() or self._short):
            if len(self._queue) != waiting:
                waiting, since_s = len(self._queue), time.monotonic()
            self._urgent |= time.monotonic() - since_s > PATIENCE_S
            time.sleep(CHECK_S / 10)

    def close(self) -> None:
        """Stop at once. Unfinished jobs stay queued for the next start."""
        self._closed.set()
        self._wanted.set()
        self.thread.join()

    def _run(self) -> None:
        backoff = Backoff()
        while True:
            self._wanted.clear()
            if self._closed.is_set():
                return
            job = self._next_job()
            if job is None:
                self.problem = None
                self._wanted.wait()
                continue
            self._check_device(WORKER_MB)
            if self.problem:
                self._closed.wait(CHECK_S)
                continue
            self._queue.count_attempt(job)
            try:
                opinion = self._attempt(job)
            except _Interrupted:
                self._queue.count_attempt(job, -1)
            except (_Failed, OSError) as error:
                if self._closed.wait(backoff.next_s()):  # a service manager signals every process at once
                    self._queue.count_attempt(job, -1)
                else:
                    log.warning("refining %s failed (%s)", job.files.clip.name, error)
            else:
                self._queue.finish(job.event_id, opinion.verdict, opinion.reason, opinion.boxes, opinion.cutout_png)

    def _next_job(self) -> Job | None:
        """The newest clip that is worth an attempt. Those that never will be get their verdict here."""
        backlog, chosen = self._settings().refine.max_backlog, None
        for place, job in enumerate(self._queue.waiting()):
            if place >= backlog:
                reason = f"skipped, as {backlog} newer clips were waiting"
            elif job.attempts >= MAX_ATTEMPTS:
                reason = f"gave up after {job.attempts} attempts to examine the clip"
            else:
                chosen = chosen or job
                continue
            log.warning("no second opinion on %s: %s", job.files.clip.name, reason)
            self._queue.finish(job.event_id, "unsure", reason)
        return chosen

    def _check_device(self, needed_mb: float) -> None:
        limits, heat_c = self._settings().refine, None if self._draining else temperature_c()
        self._hot = heat_c is not None and heat_c > limits.max_temperature_c - (COOLING_C if self._hot else 0)
        self._short = available_memory_mb() - needed_mb < limits.min_free_memory_mb
        cause = "short of memory" if self._short else "hot" if self._hot else None
        problem = cause and f"verdicts are on hold while the device is {cause}"
        if problem and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem

    def _attempt(self, job: Job) -> Opinion:
        settings, urgent = self._settings(), self._urgent
        order = msgpack.encode(Order(str(job.files.clip), settings.refine.max_clip_s, settings.ignore))
        environment = {name: value for name, value in os.environ.items() if name not in WITHHELD}
        with subprocess.Popen(
            [*WORKER, str(os.getpid()), "ordinary" if urgent else "idle"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | {"OPENBLAS_NUM_THREADS": "1"},
            # Not a session of its own, which Linux would give an equal share of the processor.
            process_group=0,
        ) as worker:
            try:
                answer = self._await(worker, order, urgent)
            finally:
                worker.kill()
        if code := worker.returncode:
            raise _Failed(f"the refiner was ended by signal {-code}" if code < 0 else f"the refiner exited with {code}")
        try:
            return msgpack.decode(answer, type=Opinion)
        except DecodeError as error:
            raise _Failed(f"its answer cannot be read: {error}") from None

    def _await(self, worker: subprocess.Popen[bytes], order: bytes, urgent: bool) -> bytes:
        assert worker.stdin
        worker.stdin.write(order)  # `communicate` would not resume a long order after a timeout
        run_s, paused = 0.0, False
        while run_s < MAX_RUN_S:
            with suppress(subprocess.TimeoutExpired):
                return worker.communicate(timeout=CHECK_S)[0]
            self._check_device(0)
            # Only ending the process gives its memory back, and its priority cannot be raised.
            if self._closed.is_set() or self._short or urgent != self._urgent:
                raise _Interrupted
            if paused != self._hot:
                paused = self._hot
                worker.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)
            run_s += 0 if paused else CHECK_S
        raise _Failed("it took too long")
