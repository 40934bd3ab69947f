"""`stillwatch run` on a live camera that misbehaves."""

import cv2
import numpy as np
import pytest

from tests.support.cameras import HttpCamera, transport_chunks
from tests.support.footage import read_video, scene, shows_subject, write_video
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


def h264(folder, **options):
    """A camera's H.264 stream, which goes silent at its end."""
    encoding = {"preset": "ultrafast", "crf": "20", "g": "10"}
    chunks = transport_chunks(write_video(folder / "stream.mp4", scene(**options), options=encoding))
    return dict(enumerate(chunks)).get


@pytest.mark.parametrize("main_works", [True, False])
def test_the_main_stream_is_recorded_and_the_substream_stands_in(tmp_path, main_works):
    story = {"duration_s": 15, "walks": [(5, 7)]}
    sub = HttpCamera(h264(tmp_path, **story), mjpeg=False)
    main = HttpCamera(h264(tmp_path, size=(640, 480), **story), mjpeg=False)
    main.refusing = not main_works
    settings = {"camera__record_source": main.url, "clips__pre_roll_s": 2, "detection__quiet_s": 1}
    with sub, main, Run(tmp_path, sub.url, **settings) as run:
        clip = run.wait_printed("clip")
        run.stop()
    frames = read_video(clip["path"])
    assert frames[0][1].shape[0] == (480 if main_works else 240)
    assert 1.5 < next(time_s for time_s, bgr in frames if shows_subject(bgr)) < 4.1
    assert not shows_subject(frames[-1][1])
    assert ("main stream" in run.log) != main_works


def test_scattered_corruption_raises_nothing(tmp_path):
    clean, random, sent = h264(tmp_path, duration_s=20, walks=()), np.random.default_rng(0), []

    def damaged(number):
        sent.append(number)
        chunk = bytearray(clean(number))
        if number > 20 and number % 3 == 0:
            chunk[-40:-30] = random.bytes(10)
        return chunk

    with HttpCamera(damaged, mjpeg=False) as camera, Run(tmp_path, camera.url) as run:
        run.wait_until(lambda: len(sent) > 70)
        run.stop()
    assert run.printed() == []


def test_an_uncompressed_camera_is_recorded_too(tmp_path):
    pictures = [b"FRAME\n" + cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420).tobytes() for bgr in scene(walks=[(2, 5)])]
    pictures[0] = b"YUV4MPEG2 W320 H240 F10:1 Ip A1:1 C420\n" + pictures[0]
    with HttpCamera(dict(enumerate(pictures)).get, mjpeg=False) as camera, Run(tmp_path, camera.url) as run:
        run.wait_printed("start")
        run.stop()
    frames = read_video(run.printed("clip")[0]["path"])
    assert (shows_subject(frames[0][1]), shows_subject(frames[-1][1])) == (False, True)


def test_an_absent_device_is_waited_for(tmp_path):
    with Run(tmp_path, "/dev/v4l/by-id/absent") as run:
        assert "No such file" in run.wait_printed("camera_lost")["reason"]
        run.stop()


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
