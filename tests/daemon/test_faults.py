"""`stillwatch run` on a live camera that misbehaves."""

import cv2
import numpy as np
import pytest

from tests.support.cameras import HttpCamera
from tests.support.footage import read_video, scene, shows_subject
from tests.support.running import Run, wait_for


def film(**options):
    """Loops a scene as JPEGs."""
    pictures = [
        cv2.imencode(".jpg", frame)[1].tobytes() for frame in scene(**{"walks": (), "duration_s": 0.7} | options)
    ]
    return lambda number: pictures[number % len(pictures)]


def kinds(run):
    return [message["type"] for message in run.printed()]


def settle(camera):
    """Wait until the camera has sent two more seconds of pictures."""
    sent, picture = [], camera.picture
    camera.picture = lambda number: sent.append(number) or picture(number)
    wait_for(lambda: len(sent) > 20)


def test_an_absent_camera_is_reported_once_and_recorded_when_it_comes(tmp_path):
    with HttpCamera(film(duration_s=8, walks=[(2, 4)])) as camera:
        camera.refusing = True
        with Run(tmp_path, camera.url.replace("//", "//me:hunter2@") + "?pwd=hunter2", detection__quiet_s=1) as run:
            run.wait_until(lambda: camera.connections >= 2)
            camera.refusing = False
            clip = run.wait_printed("clip")
            run.stop()
    lost, back, start, *_ = run.printed()
    assert kinds(run)[:3] == ["camera_lost", "camera_back", "start"]
    assert lost["id"] == back["id"] != start["id"]
    assert "offset_s" not in start
    frames = read_video(clip["path"])
    assert not shows_subject(frames[0][1])
    assert any(shows_subject(bgr) for _, bgr in frames)
    assert frames[-1][0] == pytest.approx(len(frames) / 10, rel=0.2)
    assert "hunter2" not in run.log + str(run.printed())


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda number: None, ""),
        (lambda number: b"\xff\xd8" + np.random.default_rng(number).bytes(3000), "corrupt"),
        (film(duration_s=0.1), "repeats one picture"),
    ],
    ids=["stalls", "corrupts", "freezes"],
)
def test_a_failing_camera_is_lost_and_comes_back_without_an_alert(tmp_path, fault, reason):
    with HttpCamera(film()) as camera, Run(tmp_path, camera.url, camera__timeout_s=2, camera__frozen_s=2.5) as run:
        run.wait_until(lambda: camera.connections)
        settle(camera)
        camera.picture = fault
        assert reason in run.wait_printed("camera_lost")["reason"]
        camera.picture = film(seed=5)
        run.wait_printed("camera_back")
        settle(camera)
        run.stop()
    assert kinds(run) == ["camera_lost", "camera_back"]


def test_a_change_of_resolution_is_followed(tmp_path):
    with HttpCamera(film()) as camera, Run(tmp_path, camera.url) as run:
        run.wait_until(lambda: camera.connections)
        settle(camera)
        smaller = film(size=(256, 144), duration_s=8, walks=[(2, 4)])
        camera.picture = lambda number: smaller(number if camera.connections > 1 else 0)
        run.wait_printed("start")
        run.stop()
    assert kinds(run)[0] == "start"
    assert read_video(run.printed("clip")[0]["path"])[0][1].shape == (144, 256, 3)


def test_an_outage_spans_a_restart(tmp_path):
    with HttpCamera(film()) as camera:
        camera.refusing = True
        with Run(tmp_path, camera.url) as run:
            lost = run.wait_printed("camera_lost")
        camera.refusing = False
        with Run(tmp_path, camera.url) as run:
            assert run.wait_printed("camera_back")["id"] == lost["id"]


def test_nothing_is_written_while_nothing_happens(tmp_path):
    def written():
        return [(path, path.stat().st_mtime_ns) for path in sorted(run.state.rglob("*"))], run.log

    with HttpCamera(film()) as camera, Run(tmp_path, camera.url) as run:
        run.wait_until(lambda: camera.connections)
        settle(camera)
        before = written()
        settle(camera)
        assert written() == before
