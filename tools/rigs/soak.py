"""Looks for leaks: a million frames with two thousand events, then a thousand reconnections of camera and broker.

python -m tools.rigs.soak [EVENTS] [RECONNECTIONS]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from edge.outputs.movie import repeat_video
from tests.support.brokers import Mosquitto, Subscriber
from tests.support.cameras import HttpCamera
from tests.support.footage import scene, write_video
from tests.support.running import STILLWATCH, Run

FRAMES_PER_EVENT = 500
WARM_UP = 0.1
MAX_GROWTH_MB = 5
SETTINGS = {"mqtt__status_s": 0.5, "storage__quota_mb": 20, "web__enabled": True, "web__listen": "127.0.0.1:0"}
IMPATIENT = [
    *STILLWATCH[:-1],
    f"from edge import backoff; backoff.FIRST_S = backoff.LONGEST_S = 0.01; {STILLWATCH[-1]}",
]


def usage(pid: int) -> tuple[float, int, int]:
    """Memory leaves out mapped files, which the kernel may drop at any time and so hide a leak."""
    process = Path(f"/proc/{pid}")
    resident_kib = int((process / "status").read_text().split("RssAnon:")[1].split()[0])
    return resident_kib * 1024 / 1e6, len(list(process.glob("fd/*"))), len(list(process.glob("task/*")))


def steady(run: Run, progress: Callable[[], float]) -> bool:
    """Compares the end of the run with the stretch after its warm-up."""
    samples = []
    while (done := progress()) < 1:
        assert run.process.poll() is None, run.log
        if done > WARM_UP:
            samples.append(usage(run.process.pid))
        time.sleep(0.1)
    early, *_, late = np.array_split(np.array(samples), 20)
    memory_mb = np.array(samples)[:, 0]
    growth_mb = np.max(memory_mb - np.minimum.accumulate(memory_mb))
    # An open clip or connection holds a few descriptors and threads for a while; a leak raises the least.
    (_, *before), (_, *after) = early.min(axis=0), late.min(axis=0)
    print(
        f"  memory: {memory_mb[0]:.1f} MB after warm-up, {memory_mb[-1]:.1f} at the end; largest rise {growth_mb:.1f}"
    )
    print(f"  descriptors: {before[0]:.0f} to {after[0]:.0f}; threads: {before[1]:.0f} to {after[1]:.0f}")
    return growth_mb < MAX_GROWTH_MB and after[0] <= before[0] and after[1] <= before[1]


def soak_events(folder: Path, broker: Mosquitto, events: int) -> bool:
    once = write_video(folder / "once.mp4", scene(FRAMES_PER_EVENT / 10, size=(160, 120), walks=[(20, 23)]))
    repeat_video(once, folder / "long.mp4", events + 100)
    zones = '[{name="right", points=[[0.5,0],[1,0],[1,1],[0.5,1]]}]'
    with (
        Subscriber(broker.port) as subscriber,
        Run(folder, folder / "long.mp4", "--fast", "--mqtt", broker.url, zones=zones, **SETTINGS) as run,
    ):
        good = steady(run, lambda: subscriber.status().get("frames", 0) / FRAMES_PER_EVENT / (events + 10))
        run.stop()
        starts, clips = len(subscriber.events("start")), len(subscriber.events("clip"))
        print(f"  {subscriber.status()['frames']} frames, {starts} events, {clips} clips")
    return good and starts >= events and clips >= events


def soak_reconnections(folder: Path, broker: Mosquitto, count: int) -> bool:
    pictures = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in scene(1)]

    def hang_up_soon(number: int) -> bytes:
        if number == len(pictures):
            raise ConnectionResetError
        return pictures[number]

    def progress() -> float:
        broker.stop()
        broker.start()
        time.sleep(0.1)
        return camera.connections / count

    with (
        HttpCamera(hang_up_soon, fps=50) as camera,
        Run(folder, camera.url, "--mqtt", broker.url, command=IMPATIENT, **SETTINGS) as run,
    ):
        good = steady(run, progress)
        run.stop()
    print(f"  {camera.connections} connections to the camera")
    return good


def main(events: int = 2000, reconnections: int = 1000) -> int:
    with TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
        folder = Path(name)
        Run(folder, write_video(folder / "still.mp4", scene(1)), "--fast").finish()  # compiles the kernels
        print("Events", flush=True)
        good = soak_events(folder, broker, events)
        print("Reconnections", flush=True)
        good &= soak_reconnections(folder, broker, reconnections)
    print("ok" if good else "FAIL")
    return int(not good)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
