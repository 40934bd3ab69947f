import cv2
import numpy as np
import pytest

from core.settings import Area, Detection, Line, PipelineSettings
from tests.core.stagecraft import GROUND, HEIGHT, WIDTH, between, grain, ground, i420, walker, watch, with_figure
from tests.core.test_masks import glow

MIDDLE = Area(name="middle", points=((0.4, 0.3), (0.7, 0.3), (0.7, 1), (0.4, 1)))


def kinds(run):
    return [event.type for event in run.events if event.type != "update"]


def chance(time_s):
    return np.random.default_rng(round(time_s * 1000))


def rain(image, time_s):
    streaks = np.zeros((HEIGHT, WIDTH, 1), np.float32)
    for x, y in chance(time_s).integers(0, (WIDTH, HEIGHT), (40 * (time_s > 2), 2)).tolist():
        cv2.line(streaks, (x, y), (x + 3, y + 18), 0.6, 2)
    return image + streaks * (255 - image)


def snow(image, time_s):
    image = image.copy()
    for x, y, speed in np.random.default_rng(0).random((60, 3)):
        place = WIDTH * x + 9 * np.sin(5 * time_s + 9 * y), (HEIGHT * y + (250 + 200 * speed) * time_s) % HEIGHT
        cv2.circle(image, tuple(map(round, place)), 2, (235, 235, 235), -1)
    return image


def insect(image, time_s):
    flying = time_s > 2 and time_s % 2 < 0.6
    return image + flying * np.minimum(1, 1.5 * glow(*chance(time_s).integers(40, 150, 2), 14)) * (255 - image)


def web(image, time_s):
    thread = np.zeros((HEIGHT, WIDTH), np.float32)
    cv2.polylines(thread, [np.int32([(60, 0), (120 + 10 * np.sin(3 * time_s), 96), (150, HEIGHT)])], False, 0.6, 5)
    return image + cv2.GaussianBlur(thread, (0, 0), 2)[..., None] * (255 - image)


@pytest.mark.parametrize("weather", [rain, snow, insect, web])
def test_weather_and_wildlife_raise_no_alert_and_hide_no_walker(weather):
    run = watch(lambda t: weather(walker(t, start_s=12), t), 15)
    assert [12 < event.time_s < 14 for event in run.of("start")] == [True]


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize(
    ("draw", "by_s"),
    [
        pytest.param(lambda t: with_figure(GROUND, 560 * (t - 3) - 10, 110, 90, 40), 3.6, id="fast car"),
        pytest.param(lambda t: walker(t, 1, 8, y=40, width=5, height=13), 5.5, id="distant walker"),
        pytest.param(
            lambda t: with_figure(GROUND, 128, 100, 12 * 1.15 ** (t - 3), 34 * 1.15 ** (t - 3)) if t > 3 else GROUND,
            6,
            id="straight at the camera",
        ),
    ],
)
def test_hard_objects_alert(draw, by_s, fps):
    (start,) = watch(draw, by_s, fps=fps).of("start")
    assert start.time_s > 3
    assert "moved steadily" in start.reason


def test_an_event_is_one_spell_that_dates_from_the_first_sighting():
    run = watch(walker, 12)
    assert [event.type for event in run.events] == ["start", "update", "update", "end"]
    assert {event.spell for event in run.events} == {1}
    assert 2.1 < run.events[0].first_seen_s < run.events[0].time_s < 3
    assert not run.pipeline.active


def test_a_candidate_says_why_it_does_not_alert():
    run = watch(lambda t: with_figure(GROUND, 128, 110) if t > 2 else GROUND, 4)
    assert run.events == []
    assert [(track.confirmed, track.reason) for track in run.tracks[-1]] == [(False, "has not gone anywhere")]


def test_sensitivity_decides_about_a_small_movement():
    def draw(time_s):
        return with_figure(GROUND, between(time_s, (2, 128), (3, 136)), 110) if time_s > 2 else GROUND

    assert [len(watch(draw, 4, sensitivity=value).of("start")) for value in (0, 0.5, 1)] == [0, 0, 1]


def test_zones_report_entry_exit_and_occupancy():
    assert watch(walker, 5.2, zones=(MIDDLE,)).pipeline.occupancy == {"middle": 1}
    run = watch(walker, 12, zones=(MIDDLE,))
    assert kinds(run) == ["start", "zone_enter", "zone_exit", "end"]
    (entry,), (leaving,) = run.of("zone_enter"), run.of("zone_exit")
    assert (entry.name, entry.count, leaving.count) == ("middle", 1, 0)
    assert (entry.time_s, leaving.time_s) == pytest.approx((4.5, 6.1), abs=0.15)


def test_finishing_empties_zones_and_ends_the_event():
    pipeline = watch(walker, 5.2, zones=(MIDDLE,)).pipeline
    assert [event.type for event in pipeline.finish()] == ["zone_exit", "end"]
    assert (pipeline.occupancy, pipeline.active, pipeline.finish()) == ({"middle": 0}, False, [])


def test_lines_count_by_direction_and_only_between_their_ends():
    lines = (
        Line(name="both", start=(0.5, 1), end=(0.5, 0.5)),
        Line(name="leftwards", start=(0.5, 1), end=(0.5, 0.5), direction="left"),
        Line(name="short", start=(0.5, 0.4), end=(0.5, 0.1)),
    )
    stops = (2, -20), (5, 180), (7, 80), (9, 180)
    crossings = watch(lambda t: with_figure(GROUND, between(t, *stops), 110), 9, lines=lines).of("line_cross")
    expected = [("both", "right", 1), ("both", "left", 1), ("leftwards", "left", 1), ("both", "right", 2)]
    assert [(event.name, event.direction, event.count) for event in crossings] == expected


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ({"ignore": (Area(name="road", points=((0, 0.6), (1, 0.6), (1, 1), (0, 1))),)}, "in the ignored area road"),
        ({"min_size": 0.05}, "smaller than min_size"),
        ({"max_size": 0.002}, "larger than max_size"),
    ],
)
def test_ignored_areas_and_size_limits_stop_alerts(rule, reason):
    run = watch(walker, 5, **rule)
    assert run.events == []
    assert [track.reason for track in run.tracks[-1]] == [reason]


def test_settings_apply_at_once():
    pipeline = watch(walker, 5, min_size=0.05).pipeline
    pipeline.configure(PipelineSettings(detection=Detection(), zones=(MIDDLE,)))
    assert [event.type for event in pipeline.process(i420(walker(5)), 5).events] == ["start", "zone_enter"]


def test_a_parked_car_gives_one_arrival_and_one_departure_despite_headlights():
    def draw(time_s):
        image = with_figure(GROUND, between(time_s, (2, -40), (4, 120), (40, 120), (42, 310)), 110, 70, 34)
        return image * 0.45 * (1 + 1.5 * glow(100 * (time_s - 24), 120, 45) + 1.5 * glow(-150 * (time_s - 33), 90, 40))

    run = watch(draw, 48)
    assert kinds(run) == ["start", "stationary", "end", "start", "end"]
    assert 40 < run.of("start")[1].time_s < 41


def test_endless_activity_is_cut_into_bounded_events():
    run = watch(lambda t: with_figure(GROUND, 128 + 90 * np.sin(t), 110) if t > 1 else GROUND, 23, max_event_s=6)
    starts, ends = run.of("start"), run.of("end")
    assert [event.spell for event in starts] == [1, 2, 3, 4]
    assert [end.time_s - start.time_s for start, end in zip(starts, ends, strict=False)] == pytest.approx(
        [6] * 3, abs=0.15
    )


def test_a_restart_or_a_rewound_clock_raises_no_alert_on_a_new_view():
    for restart in (True, False):
        pipeline = watch(lambda _: GROUND, 3).pipeline
        events = pipeline.restart() if restart else []
        for number in range(20):
            result = pipeline.process(i420(with_figure(GROUND, 100, 100)), 5 * restart + number / 10)
            events += result.events
            assert not result.mask.any()
        assert events == []


@pytest.mark.parametrize(
    ("state", "view"),
    [
        ("covered", 30 + 4 * grain(5, 30)[..., None].repeat(3, 2)),
        ("turned", ground(seed=9)),
        ("defocused", cv2.GaussianBlur(GROUND, (0, 0), 5)),
    ],
)
def test_tamper_is_reported_and_cleared(state, view):
    run = watch(lambda t: view if 5 < t < 15 else GROUND, 22, fps=5)
    assert [(event.type, event.state) for event in run.events] == [("tamper", state), ("tamper", "clear")]
    assert 8 <= run.events[0].time_s <= 10
    assert watch(lambda t: view if t > 5 else GROUND, 12, fps=5, tamper=False).events == []


def test_dusk_and_a_light_switch_are_not_tampering():
    assert watch(lambda t: GROUND * between(t, (2, 1), (20, 0.15), (25, 0.15), (25.1, 1)), 32, fps=5).events == []
