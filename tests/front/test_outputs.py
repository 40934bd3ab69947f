import io
import tracemalloc

import cv2
import numpy as np
import pytest

from core.results import Track
from edge.outputs.masks import MaskFolder
from edge.outputs.movie import Movie
from edge.outputs.tracks import HINDSIGHT_FRAMES, TrackFile
from tests.support.footage import read_video


def track(identity, x, confirmed=True, seen=True):
    return Track(identity, (x / 100, 0.2, 0.1, 0.4), (0, 0, 0, 0, 0), (0, 0), confirmed, seen, "")


def rows(frames):
    file = io.BytesIO()
    with TrackFile(file, (100, 50)) as tracks:
        for frame in frames:
            tracks.write(frame)
    return file.getvalue().decode().splitlines()


def test_a_track_is_filled_back_bridged_and_trimmed():
    frames = [
        [],
        [track(1, 10, confirmed=False), track(2, 90, confirmed=False)],
        [track(1, 20), track(2, 90, confirmed=False)],
        [track(1, 99, seen=False)],
        [],
        [track(1, 50)],
        [track(1, 99, seen=False)],
    ]
    assert rows(frames) == [f"{frame},1,{10 * frame - 10}.0,10.0,10.0,20.0,1,-1,-1,-1" for frame in range(2, 7)]


def test_long_tracks_come_out_whole_and_in_frame_order():
    count = 2 * HINDSIGHT_FRAMES + 7
    written = rows([track(2, 5, confirmed=n > 9), track(1, 5, seen=n % 2 == 0)] for n in range(count))
    assert [tuple(map(int, row.split(",")[:2])) for row in written] == [
        (frame, identity) for frame in range(1, count + 1) for identity in (1, 2)
    ]


def test_track_memory_does_not_grow_with_the_video(tmp_path):
    def peak(count):
        tracemalloc.start()
        with (tmp_path / "rows").open("wb") as file, TrackFile(file, (100, 50)) as tracks:
            for n in range(count):
                tracks.write([track(0, 5, confirmed=False), track(1 + n // 3, 5)])
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(10 * HINDSIGHT_FRAMES) < 1.3 * peak(2 * HINDSIGHT_FRAMES)


def test_masks_are_numbered_two_valued_and_at_the_source_size(tmp_path):
    mask = np.zeros((20, 40), np.uint8)
    folder = MaskFolder(tmp_path / "new" / "masks", (121, 61))
    folder.write(mask)
    mask[5:15, 10:20] = 255
    folder.write(mask)
    folder.write(0 * mask)
    first, second, third = (cv2.imread(str(tmp_path / f"new/masks/bin00000{n}.png"), -1) for n in (1, 2, 3))
    assert first.shape == second.shape == (61, 121)
    assert not first.any() and not third.any()
    assert set(np.unique(second)) == {0, 255}
    assert cv2.boundingRect(second) == pytest.approx((30, 15, 30, 30), abs=1)


def test_a_movie_keeps_uneven_times_and_takes_odd_sizes(tmp_path):
    times = [0, 0.1, 0.15, 0.7]
    with Movie(tmp_path / "out.mp4", 10) as movie:
        for time_s in times:
            movie.write(np.full((51, 75, 3), (200, 90, 30), np.uint8), time_s)
    frames = read_video(tmp_path / "out.mp4")
    assert [time_s for time_s, _ in frames] == pytest.approx(times, abs=1e-3)
    assert frames[-1][1].mean(axis=(0, 1)) == pytest.approx((200, 90, 30), abs=4)
