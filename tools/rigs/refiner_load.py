"""Whether a busy refiner costs the live loop any frames when both are confined to one core.

    python -m tools.rigs.refiner_load

A 640x480 recording plays in real time at 15 fps, with an event every 8 s. Exits 1 if a frame was dropped, or if the
refiner finished nothing in that time, as happens when other work fills the core.
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.support.footage import scene, write_video
from tests.support.running import STILLWATCH, Run

DURATION_S, FPS = 60, 15
WALKS = [(start_s, start_s + 3) for start_s in range(2, DURATION_S - 8, 8)]


def main(folder):
    video = write_video(folder / "busy.mp4", scene(DURATION_S, FPS, (640, 480), WALKS), FPS)
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *STILLWATCH]
    with Run(folder, video, command=pinned, refine__enabled=True) as run:
        run.wait_printed("clip", len(WALKS))
        run.stop()
    drops = [line for line in run.log.splitlines() if "dropped" in line]
    verdicts = [message["verdict"] for message in run.printed("verdict")]
    print(drops[-1] if drops else "no frame dropped", f"while {len(WALKS)} clips were made; verdicts: {verdicts}")
    return 1 if drops or not verdicts else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
