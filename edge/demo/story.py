"""What happens in the demonstration."""

from pathlib import Path

from edge.demo.scene import Scene, film
from edge.demo.walker import Walker
from edge.outputs.movie import repeat_video

VISITOR = Walker(((10, -0.08, 0.82), (15, 0.68, 0.82), (16.7, 0.7, 0.58), (18.2, 0.78, 0.8), (20.5, 1.1, 0.82)))
SCENE = Scene(duration_s=25, walkers=(VISITOR,), cloud_s=(2, 6.5), light=((7, 1), (7.1, 1.25), (8.4, 1.25), (9.2, 1)))
BITS_PER_S = 2_500_000
CAPTIONS = (
    (0, "A still garden."),
    (2.5, "A cloud's shadow sweeps across. That deserves no alert."),
    (7, "The light jumps by a quarter. Nor does that."),
    (10.3, "Someone walks in, casting a shadow, and goes up to the door."),
    (20, "They have left."),
)
RULES = {
    "zones": [{"name": "Porch", "points": [[0.62, 0.5], [0.78, 0.5], [0.84, 0.7], [0.615, 0.7]]}],
    "lines": [{"name": "Path", "start": [0.3, 0.93], "end": [0.34, 0.66]}],
}


def record(folder: Path, repeats: int) -> Path:
    """Draws the scene once, and returns a video that shows it `repeats` times."""
    once, whole = folder / "once.mp4", folder / "garden.mp4"
    film(once, SCENE.pictures(), SCENE.fps, BITS_PER_S)
    repeat_video(once, whole, repeats)
    return whole
