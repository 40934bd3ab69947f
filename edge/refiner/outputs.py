"""The masks and the side-by-side video that `refine` and `segment` write."""

from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from core.refine.arrays import Floats, Mask, Picture, as_bgr, as_image
from edge.outputs.masks import MaskFolder
from edge.outputs.movie import Movie
from edge.outputs.overlay import CONFIRMED
from edge.sources.video import Video

BACKDROP = 96


class Outputs:
    def __init__(self, video: Video, masks: Path | None, render: Path | None, stack: ExitStack) -> None:
        self._masks = MaskFolder(masks, video.source_size) if masks else None
        self._movie = stack.enter_context(Movie(render, video.fps)) if render else None

    def write(self, time_s: float, picture: Picture, mask: Mask, background: Floats | None = None) -> None:
        if self._masks:
            self._masks.write(as_image(mask))
        if self._movie:
            shown = as_bgr(picture)
            outlines, _ = cv2.findContours(as_image(mask), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            outlined = cv2.drawContours(shown.copy(), outlines, -1, CONFIRMED, 1 + mask.shape[1] // 500)
            alone = np.where(mask[..., None], shown, np.uint8(BACKDROP))
            scene = [] if background is None else [as_bgr(background)]
            self._movie.write(np.hstack([shown, *scene, outlined, alone]), time_s)
