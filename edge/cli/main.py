"""The `stillwatch` command: reads arguments and settings, runs one command, and reports failure in one line."""

import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from edge.cli.arguments import OUTPUTS, SHORTCUTS, build_parser
from edge.errors import Failure, UsageError
from edge.names import without_secrets
from edge.settings.changes import stored_layer
from edge.settings.layers import Layer, combine, command_line_layer, file_layer

log = logging.getLogger(__name__)

LIVE_COMMANDS = ("run", "demo", "detect", "track")
M_ARENA_MAX = -8
"""From glibc's malloc.h."""


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin, and the matrices here are small
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        arguments = build_parser().parse_args(argv)
        _start_logging(arguments.verbose)
        _protect_inputs(arguments)
        if argv is None and arguments.command in LIVE_COMMANDS:  # only when the process is ours
            _save_memory()
        arguments.layers = _layers(arguments)
        settings = combine(arguments.layers)
        status: int = import_module(f"edge.cli.{arguments.command}").main(arguments, settings)
        sys.stdout.flush()
    except Failure as failure:
        return _report(failure)
    except BrokenPipeError:  # as in `stillwatch events | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        place = error.filename or "the output"
        return _report(Failure(f"cannot use {place}: {error.strerror}; check the path, its permissions and free space"))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _layers(arguments: Namespace) -> list[Layer]:
    given = vars(arguments)
    shortcuts = [f"{key}={given[name]}" for name, key in SHORTCUTS.items() if given.get(name) is not None]
    file = [file_layer(arguments.config)] if arguments.config else []
    command_line = command_line_layer([*arguments.set, *shortcuts])
    # A recording is judged with a camera's stored changes only when that camera is named.
    camera_named = any(given.get(name) for name in ("config", "name", "state_dir"))
    if "state_dir" not in given or ("video" in given and not camera_named):
        return [*file, command_line]
    stored = stored_layer(combine([*file, command_line]).state_folder)
    if file and (overruled := sorted(file[0].dotted_keys() & stored.dotted_keys())):
        log.info("%s overrides %s in %s", stored.origin, ", ".join(overruled), arguments.config)
    return [*file, stored, command_line]


def _protect_inputs(arguments: Namespace) -> None:
    """Refuse an output that would overwrite an input or another output."""
    taken: dict[object, str] = {}
    for name in ("video", "config", *OUTPUTS):
        path: Path | None = getattr(arguments, name, None)
        if path is None or path.is_char_device():
            continue
        identity = (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
        if identity in taken and name in OUTPUTS:
            raise UsageError(f"--{name} would overwrite {path}, which is also the {taken[identity]}; choose another")
        taken[identity] = name


def _save_memory() -> None:
    import ctypes

    # Wherever SciPy is installed Numba loads its linear algebra, 13 MB that no live kernel uses.
    sys.modules["scipy"] = None  # type: ignore[assignment]
    if sys.platform == "linux":  # otherwise each thread keeps a heap as large as the pictures it has handled
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _start_logging(verbose: bool) -> None:
    logging.basicConfig(format="%(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("edge").setLevel(logging.DEBUG if verbose else logging.INFO)


def _report(failure: Failure) -> int:
    words = (without_secrets(word) if "://" in word else word for word in str(failure).split())
    print("stillwatch:", *words, file=sys.stderr)
    return failure.exit_code
