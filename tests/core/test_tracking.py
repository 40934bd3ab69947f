import numpy as np
import pytest

from core.background.intake import split_planes
from core.tracking.single import SingleTracker
from tests.core.stagecraft import BLUE, GROUND, HEIGHT, WIDTH, i420, walker, watch, with_figure


def follow(draw, times, box):
    frames = (split_planes(i420(draw(time_s)), WIDTH, HEIGHT) for time_s in [times[0], *times])
    tracker = SingleTracker(next(frames), tuple(np.divide(box, (WIDTH, HEIGHT) * 2)))
    return [tracker.update(planes, time_s) for planes, time_s in zip(frames, times, strict=True)]


def assert_ellipse(track, length, breadth, angle):
    _, _, major, minor, found_angle = track.ellipse
    assert (2 * major * WIDTH, 2 * minor * WIDTH) == pytest.approx((length, breadth), rel=0.1)
    assert abs((found_angle - angle + 90) % 180 - 90) < 5


def turning(time_s):
    return 50 + 10 * time_s, 22 + 4 * time_s, 30 * time_s


def with_turning(time_s, x):
    length, breadth, angle = turning(time_s)
    return with_figure(GROUND, x, 96, length, breadth, angle=angle)


def test_a_rotating_growing_ellipse_is_followed_from_a_box():
    times = np.arange(100) / 25
    tracks = follow(lambda t: with_turning(t, 80 + 20 * t), times, (55, 85, 50, 22))
    for time_s, track in zip(times, tracks, strict=True):
        assert_ellipse(track, *turning(time_s))
        assert track.ellipse[0] * WIDTH == pytest.approx(80 + 20 * time_s, abs=2)


def test_a_rotating_growing_ellipse_is_followed_live():
    run = watch(lambda t: with_turning(t - 2, 50 * t - 130) if t > 2 else GROUND, 6.5, fps=20)
    for time_s in np.arange(4, 6.5, 0.25):
        (track,) = run.objects(time_s)
        assert_ellipse(track, *turning(time_s - 2))


def test_the_ellipse_neither_collapses_nor_inflates_over_1000_frames():
    def draw(time_s):
        return with_figure(GROUND, 128 - 160 * np.cos(time_s / 3) / (1 + time_s), 96, 60, 26, angle=25)

    live = watch(draw, 40, fps=25)
    assert_ellipse(live.objects(39.9)[0], 60, 26, 25)
    alone = follow(lambda t: draw(t + 10), np.arange(1000) / 25, (114, 79, 56, 34))
    assert_ellipse(alone[-1], 60, 26, 25)


def test_a_single_object_that_vanishes_is_reported_unseen():
    tracks = follow(lambda t: walker(t + 4) if t < 1 else GROUND, np.arange(20) / 10, (70, 82, 20, 56))
    assert [track.seen for track in tracks] == [True] * 10 + [False] * 10


@pytest.mark.parametrize(("fps", "dropped"), [(5, 0), (10, 0), (30, 0), (15, 0.4)])
def test_two_crossing_objects_keep_their_ids_at_any_frame_rate(fps, dropped):
    def draw(time_s):
        return with_figure(walker(time_s), WIDTH + 20 - 50 * (time_s - 2), 116, colour=BLUE)

    run = watch(draw, 12, fps=fps, dropped=dropped)
    before, after = (sorted(run.objects(time_s), key=lambda track: track.box) for time_s in (3.8, 6.4))
    assert len(before) == 2
    assert [track.id for track in after] == [track.id for track in reversed(before)]
    assert [track.velocity[0] * WIDTH for track in after] == pytest.approx([-50, 50], rel=0.15)
    (start,), (end,) = run.of("start"), run.of("end")
    assert 2.3 < start.time_s < 3.1
    assert 10.3 < end.time_s < 11.1


def test_an_id_survives_a_short_occlusion():
    def draw(time_s):
        image = walker(time_s)
        image[:, 110:150] = GROUND[:, 110:150]
        return image

    run = watch(draw, 7)
    assert run.objects(5) == []
    assert [track.id for track in run.objects(6.5)] == [track.id for track in run.objects(4)] != []


def test_two_who_walk_side_by_side_are_two():
    run = watch(lambda t: with_figure(walker(t), 50 * t - 139, 110, colour=BLUE), 5.1)
    assert [round(track.box[2] * WIDTH, -1) for track in run.objects(5)] == [20, 20]


def test_fifty_objects_are_all_followed():
    def draw(time_s):
        image = GROUND.copy()
        for row, column in np.ndindex(5, 10) if time_s > 2 else ():
            image[12 + 36 * row :, 4 + 22 * column + round(10 * (time_s - 2)) :][:14, :9] = BLUE
        return image

    assert len(watch(draw, 4.5).objects(4.4)) == 50
