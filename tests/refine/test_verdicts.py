import cv2
import numpy as np
import pytest

from core.refine.verdict import Judge
from core.settings import Area
from tests.refine.scenes import HEIGHT, WIDTH, backdrop, coat, paste, puppet, refined, walk

ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH][..., None]


def glow(x, y, radius):
    return np.exp(-((COLUMNS - x) ** 2 + (ROWS - y) ** 2) / radius**2)


def plain(frame, number, rng):
    return frame


def light_switch(frame, number, rng):
    return frame * (0.5 if number < 15 else 1.1)


def beam(frame, number, rng):
    return frame * (0.4 + 0.7 * glow(8 * number - 60, 90, 35))


def night_vision(frame, number, rng):
    return frame * 0.5 if number < 15 else 16 * np.sqrt(frame[..., [2, 2, 2]])


def rain(frame, number, rng):
    for x, y in rng.integers(0, (WIDTH, HEIGHT), (15, 2)).tolist():
        cv2.line(frame, (x, y), (x + 2, y + 12), (230, 230, 230))
    return frame


def moth(frame, number, rng):
    return frame + (number % 14 < 2) * glow(*rng.uniform(0, (WIDTH, HEIGHT)), 10) * (255 - frame)


def shake(frame, number, rng):
    move = np.column_stack([np.eye(2), rng.normal(0, 1.5, 2)])
    return cv2.warpAffine(frame, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("nuisance", [plain, light_switch, beam, night_vision, rain, moth, shake])
@pytest.mark.parametrize(("lefts", "expected"), [({}, "rejected"), (None, "confirmed")], ids=["empty", "walker"])
def test_a_nuisance_neither_passes_for_an_object_nor_hides_one(nuisance, lefts, expected):
    rng = np.random.default_rng(0)
    frames = [nuisance(frame.astype(np.float32), number, rng) for number, frame in enumerate(walk(lefts=lefts)[0])]
    assert refined(frames)[1].verdict == expected


@pytest.mark.parametrize("fps", [5, 30])
def test_the_boxes_and_the_subject_are_the_walkers(fps):
    frames, truth = walk(6 * fps, {number: round(40 * (number / fps - 1)) for number in range(fps, 5 * fps)})
    _, verdict = refined(frames, fps=fps)
    assert verdict.verdict == "confirmed"
    assert len(verdict.boxes) >= 6
    for time_s, box in verdict.boxes:
        expected = cv2.boundingRect(truth[round(time_s * fps)].view(np.uint8))
        assert np.multiply(box, (WIDTH, HEIGHT) * 2) == pytest.approx(expected, abs=2)
    assert np.mean(verdict.subject.mask != truth[round(verdict.subject.time_s * fps)]) < 0.005


def approaching():
    frames, masks = walk(lefts={})
    for number in range(10, 40):
        paste(frames[number], masks[number], coat(number, 2 * number), 96 - number // 2, 60 - number)
    return frames


def hidden():
    frames, _ = walk(lefts={})
    frames[25:] = 20
    return frames


DOUBTFUL = {
    "one frame": lambda: walk(1, {})[0],
    "half a second": lambda: walk(5, {})[0],
    "constant": lambda: np.full_like(walk()[0], 90),
    "covered": hidden,
    "all foreground": lambda: [backdrop(seed=number) for number in range(40)],
    "glimpsed": lambda: walk(lefts={20: 10, 21: 120})[0],
    "arrives in the last frames": lambda: walk(lefts={38: 0, 39: 5})[0],
    "creeps": lambda: walk(60, {number: 80 + number // 8 for number in range(60)})[0],
    "waves": lambda: puppet()[0],
    "comes straight at the camera": approaching,
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_what_might_be_an_object_is_never_rejected(name):
    _, verdict = refined(DOUBTFUL[name]())
    assert verdict.verdict != "rejected"
    assert verdict.reason


def test_no_frames_are_too_few():
    assert Judge().verdict().verdict == "unsure"


def test_a_walker_in_an_ignored_area_does_not_count():
    street = Area(name="street", points=((0, 0.5), (1, 0.5), (1, 0.8), (0, 0.8)))
    sky = Area(name="sky", points=((0, 0), (1, 0), (1, 0.2), (0, 0.2)))
    assert refined(walk()[0], [street])[1].verdict == "rejected"
    assert refined(walk()[0], [sky])[1].verdict == "confirmed"
