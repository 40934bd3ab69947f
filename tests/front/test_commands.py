import json
import os
import pty
import subprocess
import termios
from contextlib import suppress

import cv2
import jsonschema
import numpy as np
import pytest

from edge.settings.changes import store
from tests.front.history import fill_history
from tests.support.footage import read_video, scene, write_video
from tests.support.running import PATIENCE_S, ROOT, STILLWATCH

WHOLE_PICTURE = [{"name": "all", "points": [[0, 0], [1, 0], [1, 1], [0, 1]]}]


def subject_box(frame_number, size=(320, 240), from_s=7):
    """Where the footage's subject is, in pixels, in a frame counted from 1."""
    width, height = size
    wide = width // 10
    return ((frame_number - 1) / 10 - from_s) / 2 * (width - wide), height // 3, wide, height // 3


def overlap(a, b):
    sides = [max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1)]
    return np.prod(sides) / (a[2] * a[3] + b[2] * b[3] - np.prod(sides))


def test_detect_writes_every_output(stillwatch, walk_video, tmp_path):
    outputs = {name: tmp_path / "new" / name for name in ("masks", "tracks", "events", "render")}
    assert stillwatch("detect", walk_video, *(f"--{name}={path}" for name, path in outputs.items())) == (0, "", "")

    assert len(list(outputs["masks"].iterdir())) == 130
    assert not cv2.imread(str(outputs["masks"] / "bin000050.png")).any()
    assert overlap(cv2.boundingRect(cv2.imread(str(outputs["masks"] / "bin000081.png"), 0)), subject_box(81)) > 0.7

    rows = np.loadtxt(outputs["tracks"], delimiter=",")
    assert len(set(rows[:, 1])) == 1
    assert (rows[0, 0], rows[-1, 0]) == pytest.approx((71, 90), abs=1)
    assert np.mean([overlap(row[2:6], subject_box(row[0])) for row in rows]) > 0.6

    messages = [json.loads(line) for line in outputs["events"].read_text().splitlines()]
    assert (messages[0]["type"], messages[-1]["type"]) == ("start", "end")
    assert 7 < messages[0]["offset_s"] < 8
    schema = json.loads(stillwatch("schema").out)
    for message in messages:
        jsonschema.validate(message, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(messages[0] | {"objects": [{"id": 1}]}, schema)

    plain, drawn = read_video(walk_video), read_video(outputs["render"])
    marked = [np.mean(cv2.absdiff(plain[n][1], drawn[n][1]).max(axis=2) > 50) for n in (50, 85)]
    assert len(drawn) == 130
    assert marked[0] < 0.001 < 0.01 < marked[1]


def test_the_published_schema_is_current(stillwatch):
    assert json.loads(stillwatch("schema").out) == json.loads((ROOT / "docs/messages.schema.json").read_text())


def test_outputs_are_in_the_pixels_of_a_large_source(stillwatch, tmp_path):
    size = (1280, 720)
    video = write_video(tmp_path / "large.mp4", scene(4, size=size), options={"preset": "ultrafast"})
    assert stillwatch("detect", video, "--masks", tmp_path, "--tracks", tmp_path / "rows").status == 0
    assert cv2.imread(str(tmp_path / "bin000031.png"), 0).shape == (720, 1280)
    rows = np.loadtxt(tmp_path / "rows", delimiter=",")
    assert np.mean([overlap(row[2:6], subject_box(row[0], size, from_s=2)) for row in rows]) > 0.6


def test_detect_uses_stored_changes_only_of_a_camera_that_is_named(stillwatch, walk_video, tmp_path):
    folder = tmp_path / "xdg/stillwatch/camera"
    folder.mkdir(parents=True)
    store(folder, {"ignore": WHOLE_PICTURE})
    assert "start" in stillwatch("detect", walk_video).out
    assert stillwatch("detect", walk_video, "--name", "camera") == (0, "", "")


def test_the_debug_log_says_why_a_candidate_did_not_alert(walk_video):
    command = [*STILLWATCH, "detect", walk_video, "-v", "--set", "detection.min_size=0.5"]
    assert "raised no alert: " in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_a_terminal_gets_a_progress_bar(walk_video):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    shown = b""
    with subprocess.Popen([*STILLWATCH, "detect", walk_video], stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"/130" in shown


def test_track_follows_a_box(stillwatch, tmp_path):
    video = write_video(tmp_path / "walk.mp4", scene(2, fps=30, walks=[(0, 2)]))
    rows = np.loadtxt(stillwatch("track", video, "--box", "0,80,32,80").out.splitlines(), delimiter=",")
    assert list(rows[:, 0]) == list(range(1, 61))
    assert np.mean([overlap(row[2:6], subject_box(1 + (row[0] - 1) / 3, from_s=0)) for row in rows]) > 0.6
    assert stillwatch("track", video, "--box", "-5,80,37,80", "--render", tmp_path / "out.mp4") == (0, "", "")
    assert len(read_video(tmp_path / "out.mp4")) == 60


@pytest.mark.parametrize("box", ["1,2,3", "a,b,c,d", "0,0,-5,5", "0,0,nan,5", "400,0,10,10", "0.1,0.1,0.2,0.2"])
def test_a_bad_box_is_refused(stillwatch, walk_video, box):
    assert "--box" in stillwatch("track", walk_video, "--box", box).complaint(2)


def test_an_output_never_overwrites_an_input(stillwatch, tmp_path):
    video = tmp_path / "only-copy.mp4"
    video.write_bytes(b"precious")
    (tmp_path / "alias").symlink_to(video)
    assert "would overwrite" in stillwatch("detect", video, "--render", tmp_path / "alias").complaint(2)
    assert "would overwrite" in stillwatch("detect", video, "--tracks=same", "--events=./same").complaint(2)
    assert video.read_bytes() == b"precious"


@pytest.mark.parametrize("output", ["--masks", "--tracks", "--events", "--render"])
def test_an_output_that_cannot_be_written_gives_one_line(stillwatch, walk_video, output):
    assert "Not a directory" in stillwatch("detect", walk_video, output, walk_video / "below").complaint(1)
    if output != "--masks":
        assert "No space" in stillwatch("detect", walk_video, output, "/dev/full").complaint(1)


def test_a_missing_video_leaves_earlier_results_alone(stillwatch, tmp_path):
    (tmp_path / "rows").write_text("earlier")
    assert "absent.mp4" in stillwatch("detect", tmp_path / "absent.mp4", "--tracks", tmp_path / "rows").complaint(1)
    assert (tmp_path / "rows").read_text() == "earlier"


@pytest.mark.parametrize(
    ("filters", "numbers"),
    [
        (["--limit", 3], [2500, 2499, 2498]),
        (["--limit", 9999], range(2500, 0, -1)),
        (["--zone", "porch", "--verdict", "confirmed", "--limit", 2], [2490, 2460]),
        (["--since", "2027-01-01T00:02Z", "--until", "2027-01-01T01:04+01:00"], [4, 3, 2]),
        (["--zone", "' OR 1 --"], []),
    ],
)
def test_events_are_filtered(stillwatch, tmp_path, filters, numbers):
    fill_history(tmp_path, 2500)
    lines = stillwatch("events", "--state-dir", tmp_path, "--json", *filters).out.splitlines()
    assert [json.loads(line)["number"] for line in lines] == list(numbers)


def test_events_as_a_table(stillwatch, tmp_path):
    assert stillwatch("events", "--state-dir", tmp_path)[:2] == (0, "")
    fill_history(tmp_path, 30)
    heading, newest, *others = stillwatch("events", "--state-dir", tmp_path, "--since", "2000w").out.splitlines()
    assert (heading.split()[0], len(others)) == ("TIME", 29)
    assert newest.split()[2:] == ["4.5", "s", "motion", "confirmed", "porch", "moved"]
    assert "--since" in stillwatch("events", "--since", "01/02/2027").complaint(2)


def test_the_demo_alerts_on_the_walker_alone_and_ends():
    command = [*STILLWATCH, "demo", "--web", "127.0.0.1:0"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=2 * PATIENCE_S).stdout
    assert shown.count('"type": "start"') == 1
    steps = [
        "The light jumps",
        '"type": "start"',
        '"type": "zone_enter"',
        '"type": "end"',
        '"type": "clip"',
        "offline",
    ]
    assert sorted(steps, key=shown.index) == steps
