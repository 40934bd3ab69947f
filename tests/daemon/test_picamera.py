"""What libcamera's virtual camera cannot show (see tools/rigs/picamera.sh): padded rows, metadata and timeouts."""

import mmap
import sys
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from core import Pipeline
from edge.errors import Failure
from edge.settings.device import Camera
from edge.sources.picamera import PiCamera, yuv_planes
from edge.sources.source import CameraFault


def padded(width, height, stride):
    """Three random planes, and the buffer that libcamera would make of them."""
    random = np.random.default_rng(0)
    planes = [random.integers(16, 235, (height // k, width // k), np.uint8) for k in (1, 2, 2)]
    rows = [
        np.pad(p, [(0, 0), (0, (stride - width) // k)], constant_values=255)
        for p, k in zip(planes, (1, 2, 2), strict=True)
    ]
    return planes, np.concatenate([plane.ravel() for plane in rows]).reshape(height * 3 // 2, stride)


@pytest.mark.parametrize(("width", "height", "stride"), [(640, 360, 640), (320, 240, 384), (322, 182, 384)])
def test_padding_is_left_out_without_a_copy(width, height, stride):
    planes, buffer = padded(width, height, stride)
    buffer.flags.writeable = False
    views = yuv_planes(buffer, width, height)
    for view, plane in zip(views, planes, strict=True):
        assert np.array_equal(view, plane)
        assert np.shares_memory(view, buffer)
    assert not Pipeline(width, height).process(views, 0.0).mask.any()


def test_the_pipeline_keeps_no_view_of_a_borrowed_buffer():
    pipeline, memory = Pipeline(320, 240), mmap.mmap(-1, 384 * 360)
    for number in range(3):
        pipeline.process(yuv_planes(np.frombuffer(memory, np.uint8).reshape(360, 384), 320, 240), number / 10)
    memory.close()  # raises while a view lives
    assert memory.closed


@pytest.fixture
def camera(monkeypatch):
    library = MagicMock()
    for name in ("libcamera", "picamera2", "picamera2.encoders", "picamera2.outputs"):
        monkeypatch.setitem(sys.modules, name, library)
    library.Picamera2.global_camera_info.return_value = [{"Id": "/i2c@8/imx219@10"}, {"Id": "/i2c@0/imx708@1a"}]
    library.MappedArray.return_value = nullcontext(SimpleNamespace(array=padded(320, 240, 384)[1]))
    device = library.Picamera2.return_value
    device.camera_configuration.return_value = {"main": {"size": (1280, 720)}, "lores": {"size": (320, 240)}}
    device.opener = library.Picamera2
    return device


def test_frames_carry_sensor_time_and_exposure_until_a_timeout(camera):
    requests = [MagicMock(), MagicMock()]
    requests[0].get_metadata.return_value = {"SensorTimestamp": 5e9}
    gains = {"ExposureTime": 1000, "AnalogueGain": 2.0, "ColourGains": (1.5, 1.8)}
    requests[1].get_metadata.return_value = {"SensorTimestamp": 5.3e9, "FrameDuration": 100_000} | gains
    camera.capture_request.side_effect = [*requests, TimeoutError]
    source, seen = PiCamera("imx708", Camera(timeout_s=2)), []
    with pytest.raises(CameraFault, match="no picture"):
        seen.extend((frame.time_s, frame.exposure, frame.planes.y.shape) for frame in source.frames(print))
    assert seen == [(5.0, None, (240, 320)), (5.3, (2000, 1.5, 1.8), (240, 320))]
    assert source.dropped == 2
    camera.opener.assert_called_once_with(1)
    camera.capture_request.assert_called_with(wait=2)
    assert [request.release.call_count for request in requests] == [1, 1]
    assert [call[0] for call in camera.method_calls[-4:]] == ["cancel_all_and_flush", "stop", "stop_encoder", "close"]


def test_a_silent_encoder_is_a_fault(camera):
    camera.capture_request.return_value.get_metadata.return_value = {}
    with pytest.raises(CameraFault, match="encoder"):
        list(PiCamera("", Camera()).frames(print))


@pytest.mark.parametrize("choice", ["2", "ov5647"])
def test_an_absent_camera_is_a_fault_that_lists_the_others(camera, choice):
    with pytest.raises(CameraFault, match="imx219"):
        next(PiCamera(choice, Camera()).frames(None))


def test_without_picamera2_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(Failure, match=r"install\.sh"):
        PiCamera("", Camera())
