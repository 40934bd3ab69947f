"""How long it takes to get going."""

import subprocess
import sys
import time

from tests.front.history import fill_history
from tests.front.pages import serving
from tools.bench.processes import STILLWATCH, cost, peak_mb

STORED_EVENTS = 100_000


def _first_frame(footage, video, *launcher):
    """Seconds until the daemon reports an analysed frame, and its peak memory by then."""
    began_s = time.perf_counter()
    with serving(footage.scratch(), video, command=[*launcher, *STILLWATCH], refine__enabled=True) as page:
        while not page.status()["frames"]:
            time.sleep(0.01)
        return time.perf_counter() - began_s, peak_mb(page.run.process.pid)


def times(footage, table):
    """Wall time, the best of three except when compiling. The yardstick is importing Numba, OpenCV, PyAV and paho."""
    imports = cost(sys.executable, "-c", "import numba, cv2, av, paho.mqtt.client", tries=3)
    video = footage.video("busy")
    cached_s, _ = min(_first_frame(footage, video) for _ in range(3))
    beside = f"{cached_s:.2f} s against {imports.wall_s:.2f} s"
    table.row("`run` to its first frame, kernels cached", cached_s / imports.wall_s, "x", beside, at_most=4)
    first_s, first_mb = _first_frame(footage, video, "env", f"NUMBA_CACHE_DIR={footage.scratch()}")
    table.row("the same, compiling", first_s / imports.wall_s, "x", f"{first_s:.1f} s, {first_mb:.0f} MB", at_most=60)

    for command in ("--help", "config", "events"):
        arguments = [*STILLWATCH, command, *([] if command == "--help" else ["--state-dir", footage.scratch()])]
        listing = subprocess.run(
            [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True
        ).stderr
        beside = f"{1000 * cost(*arguments, tries=3).wall_s:.0f} ms in all"
        table.row(f"`{command}`", listing.count(" numba"), "Numba modules imported", beside, at_most=0)

    full, events = footage.scratch(), [*STILLWATCH, "events", "--state-dir"]
    fill_history(full, STORED_EVENTS)
    empty_s = cost(*events, footage.scratch(), tries=3).wall_s
    for filters in ([], ["--zone", "absent"], ["--verdict", "unsure"], ["--until", "2027-01-01T01:00Z"]):
        spent_ms = 1000 * max(0, cost(*events, full, *filters, tries=3).wall_s - empty_s)
        what = f"`{' '.join(['events', *filters])}` over {STORED_EVENTS:,} events"
        table.row(what, spent_ms, "ms", "beyond start-up", at_most=200)
