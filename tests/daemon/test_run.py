"""`stillwatch run` on recordings, without a broker."""

import os
import stat
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import av
import cv2
import pytest

from edge.store.history import History
from tests.support.footage import read_video, scene, shows_subject, write_rotated, write_video
from tests.support.running import Run, wait_for


def check_clip(message, size=(320, 240)):
    """The subject is there, upright, after at least five seconds of empty scene."""
    frames = read_video(message["path"])
    appears_s = next(time_s for time_s, bgr in frames if shows_subject(bgr))
    assert frames[0][0] == pytest.approx(0, abs=0.01)
    assert 4.5 <= appears_s <= 6.3
    assert message["pre_roll_s"] == pytest.approx(appears_s, abs=0.5)
    steady = frames[:-2]  # a reordered stream may be cut before the frames that precede its last
    assert [time_s for time_s, _ in steady] == pytest.approx([n / 10 for n in range(len(steady))], abs=0.01)
    assert message["duration_s"] == pytest.approx(len(frames) / 10, abs=0.5)
    assert not shows_subject(frames[-1][1])
    snapshot = cv2.imread(message["snapshot"])
    assert shows_subject(snapshot)
    assert snapshot.shape[1::-1] == size
    return frames


def test_a_walk_gives_start_end_and_a_remuxed_clip(tmp_path, walk_video):
    run = Run(tmp_path, walk_video, "--fast").finish()
    start, end, clip = [m for m in run.printed() if m["type"] != "update"]
    assert [start["type"], end["type"], clip["type"]] == ["start", "end", "clip"]
    assert start["id"] == end["id"] == clip["id"]
    assert start["seq"] < end["seq"] < clip["seq"]
    assert 7 < start["offset_s"] < 8.5
    assert clip["offset_s"] == end["offset_s"]
    assert start["objects"][0]["velocity"][0] > 0
    frames = check_clip(clip)
    assert any((frames[0][1] == bgr).all() for _, bgr in read_video(walk_video)), "the clip was re-encoded"
    assert stat.S_IMODE(run.state.stat().st_mode) == 0o700
    history = History(run.state)
    (event,) = history.events()
    assert (event.id, event.open, event.clip) == (start["id"], False, Path(clip["path"]).name)
    path = max(history.paths(event.id).values(), key=len)
    assert path[0][1] < 0.6 < path[-1][1]


@pytest.mark.parametrize(
    ("name", "write", "codec"),
    [
        ("v.avi", partial(write_video, codec="mjpeg", pix_fmt="yuvj422p"), "h264"),
        ("v.mp4", partial(write_video, codec="libx265", options={"g": "10", "x265-params": "log-level=none"}), "hevc"),
        ("v.ts", write_video, "h264"),
        ("v.mkv", write_video, "h264"),
        ("v.avi", write_video, "h264"),
        ("v.y4m", partial(write_video, codec="wrapped_avframe"), "h264"),
        ("v.mp4", partial(write_rotated, turns=1, codec="mpeg4"), "h264"),
    ],
)
def test_other_formats_give_the_same_clip(tmp_path, name, write, codec):
    video = write(tmp_path / name, scene(13, walks=[(7, 9)]))
    (clip,) = Run(tmp_path, video, "--fast").finish().printed("clip")
    assert check_clip(clip)[0][1].shape == (240, 320, 3)
    with av.open(clip["path"]) as container:
        assert container.streams.video[0].codec_context.name == codec


def test_a_remuxed_clip_keeps_its_rotation(tmp_path):
    video = write_rotated(tmp_path / "v.mp4", scene(13, walks=[(7, 9)]), 1)
    (clip,) = Run(tmp_path, video, "--fast").finish().printed("clip")
    check_clip(clip)
    with av.open(clip["path"]) as container:
        assert next(container.decode(video=0)).rotation == 90


def test_a_file_on_a_web_server_is_played_once(tmp_path):
    write_video(tmp_path / "v.mp4", scene(13, walks=[(7, 9)]), container_options={"movflags": "faststart"})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        run = Run(tmp_path, f"http://127.0.0.1:{server.server_port}/v.mp4", "--fast").finish()
        server.shutdown()
    check_clip(*run.printed("clip"))


def test_a_truncated_file_keeps_its_event(tmp_path):
    video = write_video(tmp_path / "v.mp4", scene(12, walks=[(2, 8)]), container_options={"movflags": "faststart"})
    os.truncate(video, video.stat().st_size // 2)
    run = Run(tmp_path, video, "--fast").finish()
    assert len(run.log.splitlines()) == 1
    assert "cut short" in run.log
    assert len(run.printed("end")) == len(run.printed("clip")) == 1


@pytest.fixture(scope="module")
def long_walk(tmp_path_factory):
    return write_video(
        tmp_path_factory.mktemp("footage") / "v.mp4", scene(60, walks=[(n, n + 3) for n in range(1, 60, 3)])
    )


def test_sigterm_finishes_the_open_event_and_clip(tmp_path, long_walk):
    with Run(tmp_path, long_walk) as run:
        run.wait_printed("start")
        (tmp_path / "other").mkdir()
        second = Run(tmp_path / "other", long_walk, "--state-dir", run.state).finish(1)
        assert "another Stillwatch" in second.log
        run.stop()
    assert [message["type"] for message in run.printed()[-2:]] == ["end", "clip"]
    assert shows_subject(read_video(run.printed("clip")[0]["path"])[-1][1])


def test_a_crash_is_repaired_at_the_next_start(tmp_path, long_walk):
    with Run(tmp_path, long_walk) as run:
        start = run.wait_printed("start")
        run.wait_printed("update")
        wait_for(lambda: any(b"moof" in path.read_bytes() for path in run.state.glob("clips/*.mp4.part")))
    still = write_video(tmp_path / "still.mp4", scene(1))
    end, clip = Run(tmp_path, still, "--fast").finish().printed()
    assert (end["type"], end["id"], clip["id"], clip["recovered"]) == ("end", start["id"], start["id"], True)
    assert end["seq"] > start["seq"]
    assert len(read_video(clip["path"])) >= 9
    assert not list(run.state.glob("clips/*.part"))
    assert Run(tmp_path, still, "--fast").finish().printed() == []


def test_disarmed_means_no_messages_and_no_files(tmp_path, walk_video):
    run = Run(tmp_path, walk_video, "--fast", camera__armed=False).finish()
    assert run.printed() == []
    assert not list(run.state.glob("clips/*"))


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (["missing.mp4"], 1, "does not exist"),
        (["rtsp://"], 2, "not a camera's URL"),
        (["gopher://me:hunter2@127.0.0.1/"], 2, "not a camera's URL"),
        (["rtsp://me:hunter2/x@127.0.0.1/"], 2, "percent-encode"),
        ([None, "--mqtt", "http://me:hunter2@127.0.0.1"], 2, "not a broker's URL"),
        ([None, "--mqtt", "mqtts://127.0.0.1", "--set", "mqtt.ca_file=missing.pem"], 2, "mqtt.ca_file"),
        ([None, "--state-dir", "/dev/null/state"], 1, "cannot be written"),
    ],
)
def test_bad_input_gives_one_line(tmp_path, walk_video, arguments, code, complaint):
    (line,) = Run(tmp_path, arguments[0] or walk_video, *arguments[1:]).finish(code).log.splitlines()
    assert complaint in line
    assert "hunter2" not in line
