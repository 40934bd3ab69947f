"""The refiner process: one `Order` on standard input, one `Opinion` on standard output.

It gives way to everything else on the device before it imports anything large.
"""

import ctypes
import os
import platform
import signal
import sys
from contextlib import suppress
from pathlib import Path

PR_SET_PDEATHSIG = 1
IOPRIO_SET = {"x86_64": 251, "aarch64": 30}
"""The system call's number; the C library has no function for it."""
IOPRIO_WHO_PROCESS, IOPRIO_IDLE = 1, 3 << 13
FIRST_TO_GO = "1000"


def die_with(daemon_pid: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != daemon_pid:
        sys.exit("the daemon has gone")


def give_way() -> None:
    os.nice(19)
    if sys.platform != "linux":
        return
    if number := IOPRIO_SET.get(platform.machine()):
        ctypes.CDLL(None).syscall(number, IOPRIO_WHO_PROCESS, 0, IOPRIO_IDLE)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text(FIRST_TO_GO)
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def main() -> None:
    daemon_pid, priority = sys.argv[1:]
    die_with(int(daemon_pid))
    if priority == "idle":
        give_way()
    from msgspec import msgpack

    from edge.refiner.opinion import form_opinion
    from edge.refiner.orders import Order

    sys.stdout.buffer.write(msgpack.encode(form_opinion(msgpack.decode(sys.stdin.buffer.read(), type=Order))))


if __name__ == "__main__":
    main()
