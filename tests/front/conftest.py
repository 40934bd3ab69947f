from typing import NamedTuple

import pytest

from edge.cli.main import main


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
