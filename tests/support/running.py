"""Starting `stillwatch run` and other processes, and waiting for things to happen."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
STILLWATCH = [sys.executable, "-c", "import sys; from edge.cli.main import main; sys.exit(main())"]
PATIENCE_S = 180
"""Long enough to compile the kernels on a loaded machine."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=PATIENCE_S):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def overrides(settings):
    """`--set` arguments from keywords such as `camera__timeout_s=1`."""
    return [
        f"--set={key.replace('__', '.')}={value if isinstance(value, str | Path) else json.dumps(value)}"
        for key, value in settings.items()
    ]


class Run:
    """A `stillwatch run` process, without the web page or the refiner unless they are asked for."""

    def __init__(self, folder, source, *arguments, command=STILLWATCH, env=None, **settings):
        self.state = folder / "state"
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        settings = {"web__enabled": False, "refine__enabled": False, "storage__min_free_mb": 0} | settings
        arguments = [source, "--name", "cam", "--state-dir", self.state, *arguments, *overrides(settings)]
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [*command, "run", *map(str, arguments)], stdout=stdout, stderr=stderr, env=env, cwd=ROOT
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return self._stderr.read_text()

    def printed(self, kind=None):
        messages = map(json.loads, self._stdout.read_text().split("\n")[:-1])
        return [message for message in messages if kind in (None, message["type"])]

    def wait_until(self, condition):
        def met():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, self.log
            return value

        return wait_for(met)

    def wait_printed(self, kind, count=1):
        self.wait_until(lambda: len(self.printed(kind)) >= count)
        return self.printed(kind)[count - 1]

    def finish(self, code=0):
        try:
            assert self.process.wait(PATIENCE_S) == code, f"exit code {self.process.returncode}: {self.log}"
        finally:
            self.kill()
        assert "Traceback" not in self.log, self.log
        return self

    def stop(self):
        self.process.terminate()
        return self.finish()

    def kill(self):
        self.process.kill()
        self.process.wait()
