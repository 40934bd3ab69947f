from typing import NamedTuple

import pytest

from edge.cli.main import main
from edge.outputs.movie import repeat_video
from tests.support.footage import scene, write_video


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def complaint(self, status):
        """The single line of a failure with this exit status."""
        assert self.status == status
        [line] = self.err.splitlines()
        return line


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)


@pytest.fixture
def stillwatch(capfd):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def busy_video(tmp_path_factory):
    """Five minutes in which a subject crosses every 6 s: a camera that outlasts any test."""
    folder = tmp_path_factory.mktemp("busy")
    once = write_video(folder / "once.mp4", scene(6, walks=[(2, 4)]), options={"tune": "zerolatency", "g": "10"})
    repeat_video(once, folder / "busy.mp4", 50)
    return folder / "busy.mp4"
