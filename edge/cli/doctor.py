"""`stillwatch doctor`: checks what the daemon depends on, and names the fix for each fault."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from edge.doctor import Finding, device, network
from edge.doctor.camera import CameraTrial
from edge.errors import Failure
from edge.settings import Settings
from edge.settings.changes import changed


def main(arguments: Namespace, settings: Settings) -> int:
    trial = CameraTrial(settings)
    checks: dict[str, Callable[[], Finding]] = {
        "libraries": lambda: device.check_libraries(settings),
        "permissions": lambda: device.check_permissions(settings, arguments.config),
        "camera": trial.check_camera,
        **({"main stream": trial.check_main_stream} if settings.camera.record_source else {}),
        "broker": lambda: network.check_broker(_with_service_password(settings, arguments.config)),
        "disk": lambda: device.check_disk(settings),
        "clock": device.check_clock,
        "throttling": device.check_throttling,
        "web page": lambda: network.check_page(settings),
        "speed": trial.check_speed,
    }
    failed = [name for name, check in checks.items() if _report(name, check).level == "FAIL"]
    if failed:
        raise Failure(f"failed checks: {', '.join(failed)}; apply the fixes above")
    return 0


def _with_service_password(settings: Settings, settings_file: Path | None) -> Settings:
    """systemd hands the daemon the password in CAMERA.password, beside the settings file. Here nobody does."""
    beside = settings_file and settings_file.with_suffix(".password")
    if not (beside and beside.exists()) or settings.mqtt.password_file:
        return settings
    return changed(settings, {"mqtt": {"password_file": str(beside)}})


def _report(name: str, check: Callable[[], Finding]) -> Finding:
    try:
        finding = check()
    except Failure as failure:
        finding = Finding.of(failure)
    except OSError as error:
        finding = Finding("FAIL", f"{error.filename}: {error.strerror}", "run this as the user that runs the daemon")
    print(f"{finding.level:5} {name:12} {finding.text}", flush=True)
    if finding.fix:
        print(f"{'':18} fix: {finding.fix}", flush=True)
    return finding
