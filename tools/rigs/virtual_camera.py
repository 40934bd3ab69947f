"""The inside of picamera.sh: films a walk for libcamera's virtual camera, and checks what the daemon makes of it."""

import mmap
import os
import sys
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import MagicMock

import cv2

from tests.support.footage import read_video, scene, shows_subject
from tests.support.running import Run

CAMERAS = Path("/usr/share/libcamera/pipeline/virtual/virtual.yaml")
FPS = 60
"""The virtual camera ignores the rate that it is asked for."""


def adapt_picamera2() -> None:
    """Stand in for what only a Pi has: a display, raw sensor modes, DMA heaps and the hardware encoder."""
    sys.modules.update({name: MagicMock() for name in ("kms", "pykms", "pidng", "pidng.camdefs", "pidng.core")})
    import libcamera
    import picamera2
    from picamera2.allocators import Allocator

    class MemoryAllocator(Allocator):
        def __init__(self):
            self.sync = lambda _allocator, buffer, _write: nullcontext(self._maps[buffer])

        def allocate(self, configuration, _use_case):
            self._buffers, self._maps = {}, {}
            for stream in configuration:
                self._buffers[stream.stream] = [self._buffer(stream) for _ in range(stream.buffer_count)]

        def _buffer(self, stream):
            descriptor = os.memfd_create("frame")
            os.ftruncate(descriptor, stream.frame_size)
            luma, planes = stream.frame_size * 2 // 3, []
            for offset, length in [(0, luma), (luma, luma // 4), (luma + luma // 4, luma // 4)]:
                planes.append(plane := libcamera.FrameBuffer.Plane())
                plane.fd, plane.offset, plane.length = descriptor, offset, length
            buffer = libcamera.FrameBuffer(planes)
            self._maps[buffer] = mmap.mmap(descriptor, stream.frame_size)
            return buffer

        def buffers(self, stream):
            return self._buffers[stream]

    picamera2.picamera2.DmaAllocator = MemoryAllocator
    picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "SBGGR10", "size": (1280, 720)}]
    picamera2.encoders.H264Encoder = picamera2.encoders.LibavH264Encoder


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "film").mkdir()
        for number, frame in enumerate(scene(12, FPS, (640, 360), walks=[(7, 9.5)])):
            cv2.imwrite(f"{folder}/film/{number:04}.jpg", frame)
        formats = "[{width: 1280, height: 720}, {width: 640, height: 360}]"
        CAMERAS.write_text(f"Cam0:\n  supported_formats: {formats}\n  frames: {{path: {folder}/film}}\n")
        command = [sys.executable, "-m", __spec__.name]
        with Run(folder, "picamera", command=command, camera__fps=FPS, detection__quiet_s=1.5) as run:
            clip = run.wait_printed("clip")
            run.stop()
        frames = [(time_s, shows_subject(bgr), bgr.shape) for time_s, bgr in read_video(clip["path"], every=6)]
        appears_s = next(time_s for time_s, subject, _ in frames if subject)
        print(run.log, f"picamera2 {version('picamera2')}:", *(message["type"] for message in run.printed()))
        print(f"clip: {frames[0][2]}, {clip['duration_s']} s, the subject appears after {appears_s:.1f} s")
        assert frames[0][2] == (720, 1280, 3)
        assert appears_s >= 4.5 and abs(appears_s - clip["pre_roll_s"]) < 0.7
        assert shows_subject(cv2.imread(clip["snapshot"]))
        assert not run.printed("camera_lost")
        print("ok")


if __name__ == "__main__":
    if sys.argv[1:]:
        from edge.cli.main import main as stillwatch

        adapt_picamera2()
        sys.exit(stillwatch())
    main()
