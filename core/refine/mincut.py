"""The exact minimum cut of a 4- or 8-connected grid.

Boykov and Kolmogorov's search trees, grown from the object side only. Most of a picture is plain background,
which no search ever reaches, so the work follows the objects' outlines rather than the picture's area.
"""

import numpy as np
from numpy.typing import NDArray

from core.compiled import inner, live_kernel
from core.refine.arrays import Floats, Mask

LINKS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""The neighbour, as (rows down, columns right), that each layer of `links` ties a pixel to."""

# A pixel's parent is one of these, or the way that leads to it. Way w ^ 1 is the opposite of way w.
FREE, ORPHAN, ROOT = -1, -2, 8
UNREACHABLE = 1 << 30

Integers = NDArray[np.int32]
Ways = NDArray[np.int8]
Pixel = np.uint32
"""Unsigned, which spares every access the check for a negative index."""


def min_cut(gain: Floats, links: Floats) -> Mask:
    """The smallest mask that maximises the sum of `gain` inside it less the links that its outline cuts.

    `links` is shaped (2, height, width) for four neighbours, or (4, height, width) for eight; see `LINKS`.
    """
    if gain.max() <= 0:
        return np.zeros(gain.shape, np.bool_)
    # Pixels are numbered in one run, with a spare row at each end so that every one has all its neighbours.
    width, ways = gain.shape[1], 2 * len(links)
    size, grid = gain.size + 2 * (width + 1), slice(width + 1, -width - 1)
    steps = np.array([sign * (down * width + right) for down, right in LINKS for sign in (1, -1)][:ways], np.int32)
    excess, room = np.zeros(size, np.float32), np.zeros((ways, size), np.float32)
    excess[grid] = gain.ravel()
    _link(np.ascontiguousarray(links, np.float32), room, steps)
    parent = np.full(size, FREE, np.int8)
    _search(excess, room, steps, parent, np.zeros(size, np.bool_), *np.zeros((4, size), np.int32))
    return (parent[grid] != FREE).reshape(gain.shape)


@live_kernel
def _link(links: Floats, room: Floats, steps: Integers) -> None:
    layers, height, width = links.shape
    for layer in range(layers):
        down, right = LINKS[layer]
        first, count = max(0, -right), width - abs(right)
        for y in range(height - down):
            at = (y + 1) * width + 1 + first
            source = links[layer, y, first:]
            forth, back = room[2 * layer, at:], room[2 * layer + 1, at + steps[2 * layer] :]
            for x in range(count):
                forth[x] = back[x] = source[x]


@inner
def _next(pixel: Pixel, steps: Integers, way: int) -> Pixel:
    return np.uint32(pixel + steps[np.uint8(way)])


@inner
def _augment(
    pixel: Pixel, way: int, excess: Floats, room: Floats, parent: Ways, steps: Integers, orphans: Integers
) -> int:
    """Push all that fits from the pixel's root to its neighbour. Returns how many pixels this cut off."""
    sink = _next(pixel, steps, way)
    amount, at = min(-excess[sink], room[way, pixel]), pixel
    while parent[at] != ROOT:
        up = parent[at]
        at = _next(at, steps, up)
        amount = min(amount, room[np.uint8(up ^ 1), at])
    amount = min(amount, excess[at])

    excess[sink] += amount
    room[way, pixel] -= amount
    room[way ^ 1, sink] += amount
    count, at = 0, pixel
    while parent[at] != ROOT:
        up, down, above = np.uint8(parent[at]), np.uint8(parent[at] ^ 1), _next(at, steps, parent[at])
        room[up, at] += amount
        room[down, above] -= amount
        if room[down, above] <= 0:
            parent[at], orphans[count] = ORPHAN, at
            count += 1
        at = above
    excess[at] -= amount
    if excess[at] <= 0:
        parent[at], orphans[count] = ORPHAN, at
        count += 1
    return count


@inner
def _depth(pixel: Pixel, parent: Ways, steps: Integers, depth: Integers, stamp: Integers, now: int) -> int:
    """How far the pixel is from its root. The answer is left along the path for the rest of this adoption."""
    length, at = 0, pixel
    while stamp[at] != now and parent[at] != ROOT:
        if parent[at] < 0:
            return UNREACHABLE
        at = _next(at, steps, parent[at])
        length += 1
    total = length + (0 if parent[at] == ROOT else depth[at])
    at = pixel
    for climbed in range(length):
        stamp[at], depth[at] = now, total - climbed
        at = _next(at, steps, parent[at])
    return total


@inner
def _enqueue(pixel: Pixel, queue: Integers, queued: Mask, tail: int) -> int:
    if queued[pixel]:
        return tail
    queued[pixel], queue[tail] = True, pixel
    return tail + 1 if tail + 1 < len(queue) else 0


@live_kernel
def _search(
    excess: Floats,
    room: Floats,
    steps: Integers,
    parent: Ways,
    queued: Mask,
    queue: Integers,
    orphans: Integers,
    depth: Integers,
    stamp: Integers,
) -> None:
    """Grow trees from the pixels with excess until none can reach a pixel in deficit. The trees are the object."""
    ways = len(steps)
    head = tail = now = 0
    for index in range(len(excess)):
        if excess[index] > 0:
            parent[index] = ROOT
            tail = _enqueue(np.uint32(index), queue, queued, tail)

    while head != tail:
        pixel = np.uint32(queue[head])
        head = head + 1 if head + 1 < len(queue) else 0
        queued[pixel] = False
        way = 0
        while way < ways and parent[pixel] != FREE:
            other = _next(pixel, steps, way)
            if parent[other] != FREE or room[way, pixel] <= 0:
                way += 1
                continue
            if excess[other] >= 0:
                parent[other] = way ^ 1
                tail = _enqueue(other, queue, queued, tail)
                way += 1
                continue

            waiting = _augment(pixel, way, excess, room, parent, steps, orphans)
            now += 1
            while waiting:
                waiting -= 1
                orphan = np.uint32(orphans[waiting])
                best, least = FREE, UNREACHABLE
                for up in range(ways):
                    other = _next(orphan, steps, up)
                    if parent[other] >= 0 and room[up ^ 1, other] > 0:
                        distance = _depth(other, parent, steps, depth, stamp, now)
                        if distance < least:
                            best, least = up, distance
                parent[orphan] = best
                for down in range(ways if best == FREE else 0):
                    other = _next(orphan, steps, down)
                    if parent[other] != FREE and room[down ^ 1, other] > 0:
                        tail = _enqueue(other, queue, queued, tail)
                    if parent[other] == down ^ 1:
                        parent[other], orphans[waiting] = ORPHAN, other
                        waiting += 1
