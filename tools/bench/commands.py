"""The commands that read a file."""

import time

import av

from tools.bench.footage import VGA
from tools.bench.processes import STILLWATCH, cost, warm_cpu_s

FPS = 15
TINY = (160, 120)
INPUTS = [(TINY, 10, 4), (VGA, 10, 2), ((3840, 2160), 2, 1)]
"""Size, seconds and repeats."""
OUTPUTS = ("events", "tracks", "masks", "render")


def decoding_ms(video):
    with av.open(str(video)) as container:
        container.streams.video[0].thread_count = 1
        began_s = time.process_time()
        frames = sum(1 for _ in container.decode(video=0))
        return 1000 * (time.process_time() - began_s) / frames


def _detect(footage, video, *outputs):
    folder = footage.scratch()
    return [*STILLWATCH, "detect", video, *(f"--{output}={folder / output}" for output in outputs)]


def run_fast(footage, video):
    """`stillwatch run` on a file, as fast as it goes, without the refiner."""
    options = ["--fast", "--web", "127.0.0.1:0", "--set", "refine.enabled=false"]
    return [*STILLWATCH, "run", video, "--state-dir", footage.scratch(), *options]


def _track(footage, video, size):
    box = ",".join(str(round(share * side)) for share, side in zip((0.45, 0.45, 0.1, 0.3), size * 2, strict=True))
    return [*STILLWATCH, "track", video, "--box", box, "--tracks", footage.scratch() / "rows"]


def outputs(footage, table):
    """Each command on H.264 of the busy scene, with start-up left out."""
    commands = {f"detect --{name}": lambda video, _, name=name: _detect(footage, video, name) for name in OUTPUTS}
    commands["track"] = lambda video, size: _track(footage, video, size)
    commands["run --fast"] = lambda video, _: run_fast(footage, video)
    for size, duration_s, repeats in INPUTS:
        video = footage.video("busy", size, FPS, duration_s, repeats)
        decoding = f"decoding alone {decoding_ms(video):.2f} ms"
        for name, command in commands.items():
            spent_s = warm_cpu_s(command(footage.video("busy", TINY, FPS), TINY), command(video, size))
            frame_ms = 1000 * spent_s / (FPS * duration_s * repeats)
            table.row(f"`{name}`, {size[0]}x{size[1]}", frame_ms, "ms a frame", decoding)


def length(footage, table):
    """Peak resident memory on 100 s of the busy scene, over that on 10 s. `refine` takes 360x240, and the
    others 640x480."""
    commands = {
        "detect, all outputs": (VGA, lambda video: _detect(footage, video, *OUTPUTS), 1.05),
        "run --fast": (VGA, lambda video: run_fast(footage, video), 1.05),
        "refine": ((360, 240), lambda video: [*STILLWATCH, "refine", video, "--report", footage.scratch() / "r"], 1.2),
    }
    for name, (size, command, limit) in commands.items():
        fps = 10 if name == "refine" else FPS
        cost(*command(footage.video("busy", size, fps, 2)))  # compiles what is not yet cached
        short, long = (cost(*command(footage.video("busy", size, fps, 10, repeats))) for repeats in (1, 10))
        beside = f"{long.peak_mb:.0f} MB and {long.cpu_s:.1f} s against {short.peak_mb:.0f} MB and {short.cpu_s:.1f} s"
        table.row(f"`{name}`", long.peak_mb / short.peak_mb, "x", beside, at_most=limit)
        if name == "refine":
            table.row("`refine` on 10 s", short.peak_mb, "MB", at_most=250)
