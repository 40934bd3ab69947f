"""`stillwatch run`: watch a camera until it is stopped, or a recording until it ends."""

import gc
import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from edge.daemon.logs import RepeatFilter
from edge.daemon.service import Daemon
from edge.daemon.watcher import load_kernels
from edge.messages import Message, encode
from edge.settings import Settings
from edge.sources.choice import choose_source
from edge.web.server import serve

log = logging.getLogger(__name__)

RESTARTED = "STILLWATCH_RESTARTED"


def main(arguments: Namespace, settings: Settings) -> NoReturn:
    watch(settings, fast=arguments.fast, on_message=_log if settings.mqtt.url else _print)
    os._exit(0)  # all is saved, and a camera that does not answer would hold up an ordinary exit


def watch(settings: Settings, *, fast: bool, on_message: Callable[[Message], None]) -> None:
    """Run the daemon as this process's main job."""
    os.umask(0o077)
    for handler in logging.getLogger().handlers:
        handler.addFilter(RepeatFilter())
    source = choose_source(settings.camera, fast=fast)
    daemon = Daemon(settings, source, on_message)
    if load_kernels() and source.live and RESTARTED not in os.environ:
        # The compiler keeps over 100 MB for good, so start afresh from the cache that it has just filled.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {RESTARTED: "1"})

    def stop(number: int, _frame: object) -> None:
        daemon.stop()
        signal.signal(number, signal.SIG_DFL)  # a second signal ends the process at once

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    gc.freeze()  # Numba leaves so many objects that a full collection would cost frames
    with serve(daemon):
        daemon.run()


def _print(message: Message) -> None:
    with suppress(OSError):  # a reader that has gone is no reason to stop recording
        os.write(sys.stdout.fileno(), encode(message) + b"\n")


def _log(message: Message) -> None:
    log.debug("%s", encode(message).decode())
