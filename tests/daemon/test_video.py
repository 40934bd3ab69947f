import logging
import struct
import wave
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import Failure
from edge.sources.frames import fitted
from edge.sources.timeline import Timeline
from edge.sources.video import Video
from tests.support.footage import scene, write_rotated, write_video

FRAMES = list(scene(2, walks=[(0, 2)]))


def read(path, **options):
    with Video(path, **options) as video:
        return video, list(video)


def luma(bgr):
    return cv2.cvtColor(np.ascontiguousarray(bgr), cv2.COLOR_BGR2YUV_I420)[: bgr.shape[0]]


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("plain.mp4", {}),
        ("reordered.mkv", {}),
        ("reordered.avi", {}),
        ("bare.h264", {}),
        ("transport.ts", {}),
        ("with: odd ü name%d.mp4", {}),
        ("full-range.mp4", {"pix_fmt": "yuvj420p"}),
        ("ten-bit.mp4", {"pix_fmt": "yuv420p10le"}),
        ("full-chroma.mp4", {"pix_fmt": "yuv444p"}),
        ("mjpeg.avi", {"codec": "mjpeg", "pix_fmt": "yuvj422p"}),
        ("grey.mkv", {"codec": "ffv1", "pix_fmt": "gray"}),
        ("rgb.mov", {"codec": "png", "pix_fmt": "rgb24"}),
    ],
)
def test_every_format_gives_the_same_limited_range_frames(tmp_path, caplog, name, how):
    video, frames = read(write_video(tmp_path / name, FRAMES, **how))
    assert (video.size, video.fps, caplog.records) == ((320, 240), 10, [])
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(20) / 10)
    for frame, original in zip(frames, FRAMES, strict=True):
        assert difference(frame.planes.y, luma(original)) < 2
        assert frame.planes.u.shape == frame.planes.v.shape == (120, 160)
    if "grey" not in name:
        assert difference(frames[5].bgr(), FRAMES[5]) < 5


@pytest.mark.parametrize(("codec", "pix_fmt"), [("libx264", "yuvj420p"), ("ffv1", "gray"), ("png", "rgb24")])
def test_black_and_white_land_on_16_and_235(tmp_path, codec, pix_fmt):
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[32:] = 255
    _, frames = read(write_video(tmp_path / "v.nut", [picture], codec=codec, pix_fmt=pix_fmt))
    assert frames[0].planes.y[[4, -4], 8] == pytest.approx([16, 235], abs=1)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotated_video_is_turned_upright(tmp_path, turns):
    video, frames = read(write_rotated(tmp_path / "v.mp4", FRAMES, turns))
    assert video.size == video.source_size == (320, 240)
    assert difference(frames[5].planes.y, luma(FRAMES[5])) < 2
    assert difference(frames[5].bgr(), FRAMES[5]) < 5


def test_variable_frame_rate_keeps_its_times(tmp_path, caplog):
    times = np.cumsum([0, *[0.04, 0.3, 0.1] * 6, 3]).round(3).tolist()
    _, frames = read(write_video(tmp_path / "v.mp4", FRAMES, times=times))
    assert [frame.time_s for frame in frames] == pytest.approx(times, abs=1e-4)
    assert not caplog.records


def test_joined_recordings_keep_rising_times_and_the_first_size(tmp_path):
    parts = [write_video(tmp_path / f"{size[0]}.ts", scene(2, size=size)) for size in [(320, 240), (160, 120)]]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    _, frames = read(tmp_path / "joined.ts")
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 10)
    assert {frame.planes.y.shape for frame in frames} == {(240, 320)}


def test_4k_is_analysed_scaled_down(tmp_path):
    large = cv2.resize(FRAMES[5], (3840, 2160))
    video, frames = read(write_video(tmp_path / "v.mp4", [large] * 2, options={"preset": "ultrafast"}))
    assert (video.source_size, video.size) == ((3840, 2160), (738, 414))
    assert difference(frames[1].planes.y, luma(cv2.resize(FRAMES[5], video.size))) < 2
    assert frames[1].bgr().shape == large.shape


def test_max_fps_thins_evenly(tmp_path):
    video, frames = read(write_video(tmp_path / "v.mp4", scene(2, fps=30), fps=30), max_fps=10)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(20) / 10, abs=1e-4)
    assert (video.fps, video.frame_count) == (10, 20)


def test_images_are_read_in_the_order_of_their_numbers(tmp_path, caplog):
    for number in range(1, 13):
        cv2.imwrite(str(tmp_path / f"in{number}.png"), np.full((33, 47), 10 * number, np.uint8))
    (tmp_path / "in13.png").write_bytes(b"broken")
    (tmp_path / "._in1.png").write_bytes(b"a Mac's resource fork")
    video, frames = read(tmp_path)
    assert (video.source_size, video.size) == ((47, 33), (46, 32))
    assert [frame.bgr()[0, 0, 0] for frame in frames] == list(range(10, 130, 10))
    assert "in13.png" in caplog.text


@pytest.mark.parametrize(("name", "options"), [("v.mp4", {"movflags": "faststart"}), ("v.mkv", {}), ("v.avi", {})])
def test_truncated_file_gives_what_decodes_and_one_warning(tmp_path, caplog, name, options):
    path = write_video(tmp_path / name, scene(8), container_options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    _, frames = read(path)
    assert 30 < len(frames) < 60
    assert [(record.levelno, "cut short" in record.message) for record in caplog.records] == [(logging.WARNING, True)]


def write_sound(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))


def write_without_index(path):
    path.write_bytes(write_video(path, FRAMES).read_bytes()[:9000])


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.mkdir(), "no numbered images"),
        (lambda path: path.write_text("shopping list\n" * 99), "not a video"),
        (write_without_index, "cut short"),
        (write_sound, "holds no video"),
    ],
)
def test_unreadable_input_names_its_cause(tmp_path, capfd, make, complaint):
    make(tmp_path / "v.mp4")
    with pytest.raises(Failure, match=complaint):
        Video(tmp_path / "v.mp4")
    assert capfd.readouterr().err == ""


def test_tags_in_another_encoding_do_no_harm(tmp_path):
    path = write_video(tmp_path / "v.avi", FRAMES)
    path.write_bytes(path.read_bytes().replace(b"Lavf", "café".encode("latin-1")))
    assert len(read(path)[1]) == 20


def test_a_text_file_is_not_a_video(tmp_path):
    (tmp_path / "notes.txt").write_text("shopping list\n" * 999)
    with pytest.raises(Failure, match="no video"):
        Video(tmp_path / "notes.txt")


def write_huge_png(path, side=12000):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes((side // 8 + 1) * side))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND"))
    return path


def test_oversized_frames_are_refused(tmp_path):
    (tmp_path / "v.y4m").write_bytes(b"YUV4MPEG2 W10000 H10000 F10:1 Ip A1:1 C420\nFRAME\n" + bytes(999))
    for path in (tmp_path / "v.y4m", write_huge_png(tmp_path / "1.png"), tmp_path):
        with pytest.raises(Failure, match="8192x4320"):
            Video(path)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 8192), st.integers(1, 4320))
def test_analysed_size_is_even_and_within_the_limit(width, height):
    fitted_width, fitted_height = fitted((width, height), 640 * 480)
    assert fitted_width % 2 == fitted_height % 2 == 0
    assert 0 < fitted_width * fitted_height <= 640 * 480


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.floats(-1e6, 1e6), max_size=30))
def test_times_rise_whatever_the_timestamps(stamps):
    recording, stream = Timeline(0.1), Timeline(0.1)
    assert np.all(np.diff([recording.recorded(stamp) for stamp in stamps]) > 0)
    assert np.all(np.diff([stream.live(stamp, 50 + n / 10) for n, stamp in enumerate(stamps)]) > 0)


@pytest.mark.parametrize("rate", [0.9995, 1.0005])
def test_live_times_follow_our_clock_with_the_cameras_spacing(rate):
    timeline, frames = Timeline(0.1), np.arange(72_000)
    taken = 100 + frames / 10
    stamps = (taken * rate + 7) % 5000  # wraps round once
    arrivals = np.maximum.accumulate(
        taken + np.random.default_rng(0).exponential(0.02, len(frames)) + 3 * (frames == 999)
    )
    times = np.array([timeline.live(*pair) for pair in zip(stamps, arrivals, strict=True)])
    assert np.abs(times - taken).max() < 0.1
    assert np.quantile(np.abs(np.diff(times) - 0.1), 0.999) < 0.006
