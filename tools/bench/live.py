"""The daemon in real time, on RTSP streams from a server on loopback."""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from tests.front.history import fill_history
from tests.front.pages import serving
from tests.support.cameras import RtspServer
from tools.bench.commands import run_fast
from tools.bench.processes import STILLWATCH, cpu_s, family, peak_mb, proportional_mb, warm_cpu_s, written_bytes
from tools.bench.start import STORED_EVENTS

WINDOW_S = 20
SETTLE_S = 3
DAEMON_MB, WITH_REFINER_MB = 220, 350
MOTION_FPS = 5
"""At a higher rate `motion` analyses only some of the frames."""
MOTION_SETTINGS = """
netcam_url {url}
width 640
height 480
framerate {fps}
target_dir {folder}
log_file {folder}/log
movie_output {movies}
movie_quality 45
pre_capture 3
despeckle_filter EedDl
picture_output off
webcontrol_port 0
stream_port 0
on_event_start touch {folder}/alerted
"""
DECODER = """
import av, sys
stream = av.open(sys.argv[1], options={"rtsp_transport": "tcp"}).streams.video[0]
stream.thread_count = 1
for _ in stream.container.decode(stream): pass
"""


@contextmanager
def _daemon(folder, source, **settings):
    with serving(folder, source, command=STILLWATCH, **settings) as page:
        page.pid = page.run.process.pid
        page.run.wait_until(lambda: page.status()["frames"])
        yield page


@contextmanager
def _running(*command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def _motion(folder, url, movies):
    (folder / "motion.conf").write_text(MOTION_SETTINGS.format(url=url, fps=MOTION_FPS, folder=folder, movies=movies))
    return _running("motion", "-n", "-c", folder / "motion.conf")


def _publish(server, **videos):
    urls = [server.publish(name, video) for name, video in videos.items()]
    time.sleep(1)  # until the server has them
    return urls


def _frame_ms(pages, meanwhile=lambda: time.sleep(WINDOW_S)):
    """Each daemon's CPU time per analysed frame, all over the same stretch of time."""
    before = [(page.status()["frames"], cpu_s(page.pid)) for page in pages]
    meanwhile()
    after = [(cpu_s(page.pid), page.status()["frames"]) for page in pages]
    return [
        1000 * (end_s - start_s) / (last - first) for (first, start_s), (end_s, last) in zip(before, after, strict=True)
    ]


def against_motion(footage, table):
    """`run`, Debian's `motion` and a bare decoder on one 640x480 H.264 stream of the busy scene at 5 fps, at the same
    time. Stillwatch stores events and clips, with its refiner off. `motion` runs twice: recording events, as Debian
    sets it up, and writing nothing."""
    video = footage.video("busy", fps=MOTION_FPS, duration_s=WINDOW_S)
    folders = {movies: footage.scratch() for movies in ("on", "off")}
    with RtspServer(footage.scratch()) as server, ExitStack() as stack:
        busy, quiet = _publish(server, busy=video, quiet=footage.video("quiet", fps=MOTION_FPS))
        peers = [stack.enter_context(_motion(folder, busy, movies)) for movies, folder in folders.items()]
        peers.append(stack.enter_context(_running(sys.executable, "-c", DECODER, busy)))
        page, idle = (stack.enter_context(_daemon(footage.scratch(), url)) for url in (busy, quiet))
        page.run.wait_until(lambda: all((folder / "alerted").exists() for folder in folders.values()))
        time.sleep(SETTLE_S)
        began_s, before_s, written = time.monotonic(), [cpu_s(peer.pid) for peer in peers], written_bytes(idle.pid)
        ours_ms, idle_ms = _frame_ms([page, idle])
        frames = (time.monotonic() - began_s) * MOTION_FPS
        recording_ms, watching_ms, decoder_ms = (
            1000 * (cpu_s(peer.pid) - start_s) / frames for peer, start_s in zip(peers, before_s, strict=True)
        )
        beside = f"{ours_ms:.2f} ms against {recording_ms:.2f} ms; the bare decoder {decoder_ms:.2f} ms"
        table.row("CPU a frame, over `motion` recording", ours_ms / recording_ms, "x", beside, at_most=1 / 3)
        beside = f"`motion` {watching_ms:.2f} ms"
        table.row("CPU a frame, over `motion` writing nothing", ours_ms / watching_ms, "x", beside)
        beside = f"`motion` {peak_mb(peers[1].pid):.0f} MB, or {peak_mb(peers[0].pid):.0f} MB recording"
        table.row("peak resident memory", peak_mb(page.pid), "MB", beside, at_most=DAEMON_MB)
        table.row("quiet scene, CPU a frame", idle_ms, "ms")
        table.row("quiet scene, written to disk", written_bytes(idle.pid) - written, "bytes", at_most=0)
    fast_ms = 1000 * warm_cpu_s(run_fast(footage, video), run_fast(footage, video)) / (MOTION_FPS * WINDOW_S)
    table.row("the same video as a file with `--fast`", fast_ms, "ms a frame", "start-up left out")


def substream(footage, table):
    """`run` analysing 640x360 of the busy scene at 15 fps, with and without recording its 1080p main stream, at the
    same time. Then with the refiner, until its first verdict."""
    with RtspServer(footage.scratch()) as server:
        small, large = _publish(
            server, small=footage.video("busy", (640, 360)), large=footage.video("busy", (1920, 1080))
        )
        both = {"camera__record_source": large, "detection__max_event_s": 10}
        with (
            _daemon(footage.scratch(), small, detection__max_event_s=10) as alone,
            _daemon(footage.scratch(), small, **both) as recording,
        ):
            time.sleep(SETTLE_S)
            alone_ms, recording_ms = _frame_ms([alone, recording])
            recording.run.wait_printed("clip")
            beside = f"{recording_ms:.2f} ms against {alone_ms:.2f} ms a frame"
            table.row(
                "CPU when recording 1080p, over the substream alone", recording_ms / alone_ms, "x", beside, None, 1.3
            )
            beside = f"substream alone {peak_mb(alone.pid):.0f} MB"
            table.row(
                "peak resident memory when recording 1080p", peak_mb(recording.pid), "MB", beside, None, DAEMON_MB
            )
        with _daemon(footage.scratch(), small, refine__enabled=True, **both) as page:
            shares_mb = []
            page.run.wait_until(
                lambda: shares_mb.append(proportional_mb(family(page.pid))) or page.run.printed("verdict")
            )
            beside = "pages shared with this benchmark count in part"
            table.row(
                "daemon and refiner, peak proportional memory", max(shares_mb), "MB", beside, None, WITH_REFINER_MB
            )


def web_page(footage, table):
    """Two daemons on the busy scene at 640x480 and 15 fps, at the same time. One has a viewer, who takes ten pictures a
    second."""

    def watch():
        until_s = time.monotonic() + WINDOW_S / 2
        while (now_s := time.monotonic()) < until_s:
            watched.ask("/api/live").json()
            time.sleep(max(0, now_s + 0.1 - time.monotonic()))

    video, full = footage.video("busy", repeats=10), footage.scratch()
    with _daemon(footage.scratch(), video) as unwatched, _daemon(footage.scratch(), video) as watched:
        time.sleep(SETTLE_S)
        unwatched_ms, watched_ms = _frame_ms([unwatched, watched], watch)
        table.row("CPU a frame, watched", watched_ms, "ms", f"unwatched {unwatched_ms:.2f} ms")
        table.row("peak resident memory, watched", peak_mb(watched.pid), "MB", at_most=DAEMON_MB)
    fill_history(full / "state", STORED_EVENTS)
    with _daemon(full, video, storage__history_days=36500) as page:
        for query in ("", "?verdict=unsure"):
            began_s = time.perf_counter()
            page.ask(f"/api/events{query}").json()
            what = f"`/api/events{query}` over {STORED_EVENTS:,} events, wall time"
            table.row(what, 1000 * (time.perf_counter() - began_s), "ms", at_most=200)
