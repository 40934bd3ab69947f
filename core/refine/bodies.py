"""Recognises a subject that mostly keeps still, by the region of like colours that its moving parts hang on."""

import cv2
import numpy as np

from core.refine.arrays import Mask, Picture, blobs, distances, morphed
from core.refine.colour import histogram, log_ratios, look_up

OWN_LOG_RATIO = 1.5
"""A subject's own colours are this much likelier in its moving parts than in the far half of the scene."""
STILL_SIZE = 1.5
"""The still region is at least this many times the size of the parts..."""
MOST_FRAMES = 0.7
"""...in this share of the key frames."""
HOME_SHARE = 0.3
"""This share of the parts lies where the body usually is. Someone who walks past a dark hedge does not."""

View = tuple[Picture, Mask]


def still_bodies(views: list[View]) -> list[View]:
    """Each view's moving parts extended to the whole body, or nothing if there is no such body."""
    distance = distances(np.logical_or.reduce([parts for _, parts in views]))[::3, ::3]
    far = distance > np.median(distance)
    moving = np.concatenate([picture[:, parts] for picture, parts in views], axis=1)
    rest = np.concatenate([picture[:, ::3, ::3][:, far] for picture, _ in views], axis=1)
    table, bodies, misses = log_ratios(histogram(moving), histogram(rest)), [], 0
    for picture, parts in views:
        alike = morphed(cv2.blur(look_up(table, picture), (3, 3)) > OWN_LOG_RATIO, cv2.MORPH_OPEN)
        count, labels = blobs(alike)
        body = alike & (np.bincount(labels[morphed(parts, cv2.MORPH_DILATE)], minlength=count) > 0)[labels]
        found = np.count_nonzero(body & ~parts) >= STILL_SIZE * np.count_nonzero(parts)
        bodies.append((picture, body if found else parts))
        misses += not found
        if misses > (1 - MOST_FRAMES) * len(views):
            return []
    home: Mask = np.add.reduce([body for _, body in bodies], dtype=np.uint8) >= MOST_FRAMES * len(views)
    return bodies if np.median([home[parts].mean() for _, parts in views]) >= HOME_SHARE else []
