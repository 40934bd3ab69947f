import sys
from pathlib import Path

import pytest

from edge.demo.broker import embedded_broker
from edge.doctor import device
from edge.doctor.network import check_broker, check_page
from edge.settings.layers import combine, command_line_layer
from tests.front.pages import serving
from tests.support.brokers import Mosquitto
from tests.support.running import free_port


def settings(*assignments):
    return combine([command_line_layer(assignments)])


def levels(report):
    return {line[6:19].strip(): line[:5].strip() for line in report.splitlines() if not line.startswith(" ")}


def test_a_sound_installation_passes_and_is_left_as_it_was(stillwatch, walk_video, tmp_path):
    with embedded_broker() as port:
        options = ["--mqtt", f"mqtt://127.0.0.1:{port}", "--set=mqtt.protocol=3.1.1", "--set=storage.min_free_mb=0"]
        outcome = stillwatch("doctor", walk_video, *options)
    assert outcome.status == 0
    assert {levels(outcome.out)[name] for name in ("camera", "broker", "permissions", "disk")} == {"ok"}
    assert "10.0 fps, analysed at 320x240" in outcome.out
    assert "fps at 320x240 with someone in view" in outcome.out
    assert not any(tmp_path.iterdir())


def test_each_failure_comes_with_its_fix(stillwatch, walk_video):
    nobody = f"me:hunter2@127.0.0.1:{free_port()}"
    options = ["--mqtt", f"mqtt://{nobody}", "--state-dir", walk_video / "state"]
    outcome = stillwatch("doctor", f"rtsp://{nobody}/live", *options)
    assert "permissions, camera, broker, disk" in outcome.complaint(1)
    lines = outcome.out.splitlines()
    assert all("fix: " in lines[number + 1] for number, line in enumerate(lines) if line.startswith("FAIL"))
    assert "hunter2" not in outcome.out


def test_a_full_disk_and_a_clock_in_the_past_fail(monkeypatch):
    assert "min_free_mb" in device.check_disk(settings("storage.min_free_mb=1e9")).fix
    monkeypatch.setattr(device.time, "time", lambda: 86400.0)
    assert device.check_clock().level == "FAIL"


def test_picamera2_built_for_another_numpy_is_recognised(tmp_path, monkeypatch):
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "picamera2", raising=False)
    finding = device.check_libraries(settings())
    assert (finding.level, "not built for numpy" in finding.text) == ("FAIL", True)


def test_a_closed_camera_node_and_an_open_settings_file_are_noticed(tmp_path, monkeypatch):
    (file := tmp_path / "camera.toml").touch()
    file.chmod(0o644)
    assert "chmod" in device.check_permissions(settings("camera.source=x.mp4", "mqtt.password=x"), file).fix
    (tmp_path / "video0").touch()
    monkeypatch.setattr(device, "DEVICES", tmp_path)
    monkeypatch.setattr(device.os, "access", lambda path, _: Path(path).name != "video0")  # root may open anything
    assert "usermod -aG video" in device.check_permissions(settings(), None).fix


@pytest.mark.parametrize(
    ("flags", "level", "fix"),
    [("0", "ok", ""), ("50005", "FAIL", "supply"), ("50000", "warn", "supply"), ("e0006", "FAIL", "heat sink")],
)
def test_throttling_flags_are_read(tmp_path, monkeypatch, flags, level, fix):
    (tmp_path / "flags").write_text(f"{flags}\n")
    monkeypatch.setattr(device, "THROTTLE_FLAGS", tmp_path / "flags")
    monkeypatch.setattr(device, "temperature_c", lambda: 50.0)
    finding = device.check_throttling()
    assert (finding.level, fix in finding.fix) == (level, True)


def test_a_running_daemon_s_link_is_given(tmp_path, busy_video):
    with serving(tmp_path, busy_video, web__hosts=["cam.example"]) as page:
        link = check_page(settings(f"storage.state_dir={page.run.state}", "web.hosts=['cam.example']")).text
        assert page.ask(link.removeprefix(page.url[:-1])).status == 303


@pytest.mark.system
def test_a_refused_login_and_a_refused_topic_are_told_apart(tmp_path):
    with Mosquitto(tmp_path, anonymous=False) as broker:
        assert "mqtt.username" in check_broker(settings(f"mqtt.url={broker.url}")).fix
    (tmp_path / "rules").write_text("topic read #\n")
    with Mosquitto(tmp_path, f"acl_file {tmp_path / 'rules'}") as broker:
        assert "access rules" in check_broker(settings(f"mqtt.url={broker.url}")).fix


def test_the_service_s_password_file_is_read(stillwatch, walk_video, tmp_path):
    (tmp_path / "porch.toml").write_text(f"[mqtt]\nurl = 'mqtt://127.0.0.1:{free_port()}'")
    (tmp_path / "porch.password").write_text("hunter2")
    assert "a password but no user" in stillwatch("doctor", walk_video, "--config", tmp_path / "porch.toml").out
