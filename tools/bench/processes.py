"""What other processes cost."""

import json
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

STILLWATCH = [str(Path(sys.executable).with_name("stillwatch"))]

# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """
import json, os, subprocess, sys, time
began = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(json.dumps([time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6]))
sys.exit(status != 0)
"""

SECOND_OF_TWO = """
import json, os, sys, time
from edge.cli.main import main
os._exit = int  # `run` would end the process
for arguments in json.loads(sys.argv[1]):
    began = time.process_time()
    assert not main(arguments)
print(time.process_time() - began, file=sys.stderr)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def _finished(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return done


def cost(*command, tries=1):
    """The least of each figure over the tries."""
    costs = [json.loads(_finished(sys.executable, "-S", "-c", LAUNCHER, *command).stdout) for _ in range(tries)]
    return Cost(*map(min, zip(*costs, strict=True)))


def warm_cpu_s(rehearsal, command):
    """A `stillwatch` command's CPU time, in a process that has already run another."""
    both = json.dumps([rehearsal[1:], command[1:]], default=str)
    return float(_finished(sys.executable, "-c", SECOND_OF_TWO, both).stderr.split()[-1])


def cpu_s(pid):
    return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives


def _number(pid, file, field):
    return int(re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)[1])


def peak_mb(pid):
    return _number(pid, "status", "VmHWM") * 1024 / 1e6


def written_bytes(pid):
    return _number(pid, "io", "write_bytes")


def family(pid):
    members = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            members += map(int, children.read_text().split())
    return members


def proportional_mb(pids):
    total = 0
    for pid in pids:
        with suppress(OSError, TypeError):  # it has just ended
            total += _number(pid, "smaps_rollup", "Pss") * 1024 / 1e6
    return total
