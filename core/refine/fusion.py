"""Optical flow as DECOLOR's partner, for clips in which the scene behind the subject may never show."""

import cv2
import numpy as np

from core.refine.arrays import Cue, Floats, Picture, blobs, morphed
from core.refine.cutout import moving_parts
from core.refine.flow import flow_cues

MARGIN_PX = 2
TRUSTED_VIEWS = 3
DECOLOR_SHARE = 0.7
NOTICED_SHARE = 0.3
"""When DECOLOR finds less than this of something that moves, it has taken that thing for background."""


class FlowPartner:
    def __init__(self, clip: Picture, first: int) -> None:
        """The clip's frames are consecutive from `first` on."""
        self._first, self._cues = first, flow_cues(clip[first:])
        self.moving = np.zeros((len(clip), *clip.shape[2:]), np.bool_)
        for frame, cue in enumerate(self._cues, first):
            self.moving[frame] = morphed(moving_parts(clip[frame], cue), cv2.MORPH_DILATE, MARGIN_PX)

    def blend(self, frame: int, cue: Cue, views: Floats) -> Floats:
        """DECOLOR's `cue` is the more exact wherever it has had enough `views` of the background."""
        count, labels = blobs(self.moving[frame])
        noticed, area = (np.bincount(labels[where], minlength=count) for where in (cue > 0, self.moving[frame]))
        share = DECOLOR_SHARE * np.minimum(views / TRUSTED_VIEWS, 1) * (noticed >= NOTICED_SHARE * area).take(labels)
        return share * cue + (1 - share) * self._cues[frame - self._first]
