"""The scenes: drawn, unless a video is given for one."""

from itertools import islice

import cv2

from edge.demo.scene import Scene, film
from edge.demo.walker import Walker
from edge.outputs.movie import repeat_video
from edge.sources.video import Video

VGA = (640, 480)
SCENES = {"quiet": {}, "busy": {}, "windy": {"wind": 0.006}, "noisy": {"noise": 8.0, "light": ((0, 0.35),)}}
BITS_PER_PIXEL = 0.15
"""As network cameras are usually set: at 15 fps, 0.7 Mbit/s for 640x480 and 4.7 for 1080p."""
CROSSING_S = 6
COATS = [(44, 58, 208), (150, 110, 40), (60, 60, 60), (190, 200, 205), (40, 170, 210)]


def _walkers(duration_s, every_s):
    """From either side, along paths near and far, and all gone by the end so that the scene can repeat."""
    walkers = []
    for number in range(1 + max(0, int((duration_s - CROSSING_S - 0.5) / every_s))):
        start_s = 0.5 + number * every_s
        sides, y = (-0.1, 1.1)[:: 1 if number % 2 else -1], 0.58 + 0.13 * (number % 4)
        walkers.append(Walker(((start_s, sides[0], y), (start_s + CROSSING_S, sides[1], y)), COATS[number % 5]))
    return tuple(sorted(walkers, key=lambda walker: walker.route[0][2]))


class Footage:
    def __init__(self, folder, videos):
        self.folder = folder
        self._videos = videos

    def pictures(self, scene, size, fps, duration_s):
        """BGR pictures. A given video is scaled, taken to run at `fps`, and repeated if it is too short."""
        if scene in self._videos:
            return islice(self._looped(self._videos[scene], size), round(fps * duration_s))
        walkers = () if scene == "quiet" else _walkers(duration_s, every_s=1.5 if scene == "busy" else 12)
        return Scene(duration_s=duration_s, size=size, fps=fps, walkers=walkers, **SCENES[scene]).pictures()

    def video(self, scene, size=VGA, fps=15, duration_s=10, repeats=1):
        """An H.264 file, as a camera would encode it."""
        once = self.folder / f"{scene}-{size[0]}x{size[1]}-{fps}-{duration_s}.mp4"
        whole = once.with_suffix(f".x{repeats}.mp4")
        if not once.exists():
            film(
                once, self.pictures(scene, size, fps, duration_s), fps, round(BITS_PER_PIXEL * size[0] * size[1] * fps)
            )
        if not whole.exists():
            repeat_video(once, whole, repeats)
        return whole

    def scratch(self):
        path = self.folder / f"scratch{len(list(self.folder.iterdir()))}"
        path.mkdir()
        return path

    @staticmethod
    def _looped(path, size):
        while True:
            with Video(path) as video:
                yield from (cv2.resize(frame.bgr(), size, interpolation=cv2.INTER_AREA) for frame in video)
