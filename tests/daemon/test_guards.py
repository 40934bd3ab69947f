"""Names, secrets, logs, overload and systemd's notices."""

import logging
import os
import socket
import time
from contextlib import closing
from urllib.parse import unquote

import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.daemon import logs
from edge.names import escaped, without_secrets
from edge.settings.device import Camera
from edge.sources.stream import Stream
from tests.support.cameras import HttpCamera
from tests.support.footage import scene
from tests.support.running import PATIENCE_S, Run, free_port


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1) | st.text("./\\#+%2E\0", min_size=1))
def test_a_name_stays_one_level_and_can_be_read_back(name):
    level = escaped(name)
    assert not set(level) & set("/\\#+\0\n")
    assert level.strip(".")
    assert unquote(level) == name


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:hun@ter2@cam:554/live", "rtsp://***@cam:554/live"),
        ("rtsp://me:12/hunter2@cam/live", "rtsp://***"),
        ("http://cam/video.cgi?user=me&pwd=hunter2", "http://cam/video.cgi?***"),
        ("rtsp://cam/user=me_password=hunter2_channel=1", "rtsp://cam/user=***"),
        ("me:hunter2@broker", "***"),
        ("/dev/video0", "/dev/video0"),
    ],
)
def test_passwords_are_hidden_wherever_cameras_put_them(address, shown):
    assert without_secrets(address) == shown


def test_repeated_log_lines_are_limited_and_counted(monkeypatch):
    repeats = logs.RepeatFilter()
    records = [logging.makeLogRecord({"msg": "fault", "levelno": logging.WARNING, "lineno": 1}) for _ in range(101)]
    assert sum(map(repeats.filter, records[:100])) == logs.BURST
    assert repeats.filter(logging.makeLogRecord({"levelno": logging.WARNING, "lineno": 2}))
    monkeypatch.setattr(logs, "WINDOW_S", 0)
    assert repeats.filter(records[100])
    assert "95 similar lines" in records[100].getMessage()


def test_an_overloaded_loop_drops_stale_frames_but_records_them_all():
    jpeg = cv2.imencode(".jpg", next(scene()))[1].tobytes()
    packets, times = [], []
    with HttpCamera(lambda number: jpeg, fps=50) as camera:
        source = Stream(camera.url, Camera(timeout_s=30))
        with closing(source.frames(packets.append)) as frames:
            while len(times) < 20:
                if frame := next(frames):
                    times.append(frame.time_s)
                    time.sleep(0.1)
    assert source.dropped > 20
    assert times[-1] - times[0] > 1, "without dropping, 20 frames span 0.4 s"
    assert len(packets) >= len(times) + source.dropped


def test_systemd_is_told_ready_and_fed_without_a_camera(tmp_path):
    name = f"stillwatch-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(PATIENCE_S)
        with Run(tmp_path, f"rtsp://127.0.0.1:{free_port()}/", env=os.environ | {"NOTIFY_SOCKET": f"@{name}"}) as run:
            assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            run.stop()
    assert len(run.log.splitlines()) == 1
