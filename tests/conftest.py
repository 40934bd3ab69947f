import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy loads: idle BLAS threads spin

import pytest

from tests.support.brokers import Mosquitto
from tests.support.footage import scene, write_video


@pytest.fixture(scope="session")
def walk_video(tmp_path_factory):
    """13 s of H.264 in which a subject crosses from 7 s to 9 s."""
    return write_video(tmp_path_factory.mktemp("footage") / "walk.mp4", scene(13, walks=[(7, 9)]))


@pytest.fixture
def mosquitto(tmp_path):
    """A running broker. Mark the test `system`."""
    with Mosquitto(tmp_path) as broker:
        yield broker
