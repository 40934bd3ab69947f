"""Whether the camera gives pictures, and whether this device can keep up with them."""

import time
from contextlib import closing

import cv2
from msgspec.structs import replace

from core import Pipeline
from edge.daemon.folder import in_use
from edge.demo.scene import Scene
from edge.demo.walker import Walker
from edge.doctor import Finding
from edge.doctor.device import uses_picamera
from edge.doctor.network import daemon_status
from edge.errors import Failure
from edge.settings import Settings
from edge.sources.choice import choose_source

WATCH_S = 2.0
PATIENCE_S = 30.0
BLACK_LEVEL = 24
TRIAL_S = 6
COMPILING_S = 0.25
"""A frame that takes longer was loading or compiling a kernel, which happens once."""
COMFORTABLE_LOAD = 0.7
"""Of one core."""


class CameraTrial:
    """`check_camera` learns the size, rate and decoding cost that `check_speed` then goes by."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._size = (640, 480)
        self._fps = settings.camera.fps
        self._capture_s = 0.0

    def check_camera(self) -> Finding:
        settings = self._settings
        exclusive = uses_picamera(settings) or settings.camera.source.startswith("/dev/")
        if exclusive and in_use(settings.state_folder):
            return self._ask_daemon()
        return self._watch(settings.camera.source)

    def check_main_stream(self) -> Finding:
        return CameraTrial(self._settings)._watch(self._settings.camera.record_source)

    def check_speed(self) -> Finding:
        walker = Walker(((1, -0.1, 0.8), (TRIAL_S, 0.9, 0.8)))
        scene = Scene(duration_s=TRIAL_S, size=self._size, walkers=(walker,))
        pipeline, costs_s = Pipeline(*self._size, settings=self._settings), []
        for number, picture in enumerate(scene.pictures()):
            frame = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
            began_s = time.thread_time()
            pipeline.process(frame, number / scene.fps)  # type: ignore[arg-type]
            costs_s.append(time.thread_time() - began_s)
        settled = [cost_s for cost_s in costs_s[scene.fps :] if cost_s < COMPILING_S] or costs_s
        most_fps = 1 / (sum(settled) / len(settled) + self._capture_s)
        load = self._fps / most_fps
        text = "{:.0f} fps at {}x{} with someone in view".format(most_fps, *self._size)
        text += f", so {self._fps:.0f} fps take {load:.0%} of one core"
        if load < COMFORTABLE_LOAD:
            return Finding("ok", text)
        fix = "lower the camera's frame rate, or analyse its substream and set camera.record_source"
        return Finding("warn" if load < 1 else "FAIL", text, fix)

    def _watch(self, address: str) -> Finding:
        times: list[float] = []
        deadline_s = time.monotonic() + PATIENCE_S
        try:
            source = choose_source(replace(self._settings.camera, source=address, record_source=""), fast=True)
            with closing(source.frames(None)) as frames:
                for frame in frames:
                    if frame is not None:
                        if not times:
                            began_s = time.process_time()
                        times.append(frame.time_s)
                        self._size = frame.planes.y.shape[1], frame.planes.y.shape[0]
                        black = frame.planes.y[::8, ::8].max() < BLACK_LEVEL
                    if time.monotonic() > deadline_s or (times and times[-1] - times[0] >= WATCH_S):
                        break
                spent_s = time.process_time() - began_s if times else 0.0
        except Failure as failure:
            return Finding.of(failure, self._remedy(address))
        if len(times) < 2:
            return Finding("FAIL", "no moving picture arrived", self._remedy(address))
        self._fps, self._capture_s = (len(times) - 1) / (times[-1] - times[0]), spent_s / len(times)
        if black:
            return Finding("warn", "the picture is black", "uncover the lens, or add light")
        return Finding("ok", "{:.1f} fps, analysed at {}x{}".format(self._fps, *self._size))

    def _ask_daemon(self) -> Finding:
        status = daemon_status(self._settings)
        if status is None or status.camera_state == "starting":
            return Finding("skip", "the running daemon holds the camera; stop it to test the camera")
        if status.camera_state == "lost" or status.size is None:
            return Finding("FAIL", "; ".join(status.problems), self._remedy(self._settings.camera.source))
        self._size, self._fps = status.size, status.fps
        return Finding("ok", f"the running daemon analyses {status.fps} fps, and has dropped {status.dropped_frames}")

    def _remedy(self, address: str) -> str:
        if "://" in address:
            return "check the camera's address, path, user and password, and that it is switched on"
        if uses_picamera(self._settings):
            return "check the ribbon cable, stop other camera programs, and try `rpicam-hello --list-cameras`"
        return "check the cable, stop other camera programs, and try `v4l2-ctl --list-devices`"
