"""Made-up footage: a coloured, textured subject that crosses a still, textured scene."""

import struct
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np


def texture(width, height, seed, low, high, grain=6):
    coarse = np.random.default_rng(seed).uniform(low, high, (height // grain + 2, width // grain + 2, 3))
    return cv2.resize(coarse.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def scene(duration_s=8.0, fps=10, size=(320, 240), walks=((2.0, 4.0),), seed=0):
    """Yields BGR frames. During each (from_s, to_s) of `walks` the subject crosses from left to right."""
    width, height = size
    background = texture(width, height, seed, (90, 110, 90), (150, 170, 150))
    subject = texture(max(1, width // 10), max(1, height // 3), seed + 1, (10, 10, 170), (70, 70, 255), grain=4)
    noises = np.random.default_rng(seed).integers(0, 5, (7, height, width, 1), np.uint8)
    tall, wide = subject.shape[:2]
    for number in range(round(duration_s * fps)):
        frame = background.copy()
        for from_s, to_s in walks:
            if from_s <= number / fps < to_s:
                left = round((number / fps - from_s) / (to_s - from_s) * (width - wide))
                frame[height // 3 : height // 3 + tall, left : left + wide] = subject
        yield frame + noises[number % len(noises)]


def shows_subject(bgr):
    return bool(np.mean(bgr[..., 2].astype(int) - bgr[..., 1] > 80) > 0.01)


def write_video(path, frames, fps=10, codec="libx264", pix_fmt="yuv420p", options=None, times=None, **container):
    """Encodes BGR frames, for H.264 with a keyframe a second. `times` gives each frame's time in seconds."""
    if options is None:
        options = {"preset": "veryfast", "crf": "18", "g": str(round(fps))} if codec == "libx264" else {}
    unit = Fraction(1, 1000) if times else 1 / Fraction(fps)
    with av.open(str(path), "w", **container) as output:
        stream = output.add_stream(codec, fps, options, time_base=unit)
        context = stream.codec_context
        context.pix_fmt, context.thread_count = pix_fmt, 1
        for number, bgr in enumerate(frames):
            if number == 0:
                context.height, context.width = bgr.shape[:2]
                context.bit_rate = 0 if codec.startswith("libx26") else bgr.size * fps
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(bgr), format="bgr24")
            picture.pts, picture.time_base = round(times[number] / unit) if times else number, unit
            output.mux(stream.encode(picture))
        output.mux(stream.encode())
    return path


def read_video(path, every=1):
    """Frames as (seconds, BGR). Raises if any does not decode."""
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.options = {"err_detect": "explode"}
        frames = islice(container.decode(video=0), None, None, every)
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in frames]


def write_rotated(path, frames, turns, **how):
    """Stores upright frames on their side, with a note to turn them anticlockwise for display, as phones do."""
    write_video(path, (np.rot90(frame, -turns) for frame in frames), **how)
    cos, sin = [(1, 0), (0, 1), (-1, 0), (0, -1)][turns]
    content = bytearray(path.read_bytes())
    matrix_offset = content.rindex(b"tkhd") + 44
    struct.pack_into(">5i", content, matrix_offset, cos << 16, -sin << 16, 0, sin << 16, cos << 16)
    path.write_bytes(content)
    return path
