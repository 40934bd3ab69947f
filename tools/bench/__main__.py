"""Times every interface beside its peers, in one run, and prints Markdown tables.

Times are CPU times unless marked otherwise. Exits with 1 if a target is missed.
"""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import cv2

from tools.bench import commands, library, live, refinement, start
from tools.bench.footage import SCENES, Footage
from tools.bench.table import Table

GROUPS = {
    "pipeline": library.scenes,
    "sizes": library.sizes,
    "commands": commands.outputs,
    "length": commands.length,
    "start": start.times,
    "run": live.against_motion,
    "substream": live.substream,
    "web": live.web_page,
    "refine": refinement.decolor_and_segment,
}


def main():
    parser = argparse.ArgumentParser("tools/benchmark", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)} (default: all)")
    for scene in SCENES:
        parser.add_argument(f"--{scene}", type=Path, metavar="VIDEO", help=f"use this for the {scene} scene")
    parser.add_argument(
        "--textbook", type=Path, metavar="FILE", help="a Python file whose decolor(grey frames) is the peer of `refine`"
    )
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    os.environ.pop("PYTHONPATH", None)  # the peers' OpenCV is for this process only
    cv2.setNumThreads(1)
    videos = {scene: video for scene in SCENES if (video := getattr(options, scene))}
    print(_setting(videos))
    missed = []
    with tempfile.TemporaryDirectory(prefix="stillwatch-benchmark-") as folder:
        footage = Footage(Path(folder), videos)
        for name in options.groups or GROUPS:
            began_s, table = time.monotonic(), Table(name, GROUPS[name].__doc__)
            GROUPS[name](footage, table, *([options.textbook] if name == "refine" else []))
            missed += table.missed
            print(f"({name} took {time.monotonic() - began_s:.0f} s)", file=sys.stderr)
    print(f"\nTargets missed: {'; '.join(missed) or 'none'}")
    return bool(missed)


def _setting(videos):
    named = re.search(r"^model(?: name)?\s*: (\D.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE | re.IGNORECASE)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "av"))
    scenes = ", ".join(
        f"{scene} {'/'.join(videos[scene].parts[-2:]) if scene in videos else 'drawn'}" for scene in SCENES
    )
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; "
        f"Python {platform.python_version()}, {libraries}, OpenCV {cv2.__version__}. Scenes: {scenes}."
    )


sys.exit(main())
