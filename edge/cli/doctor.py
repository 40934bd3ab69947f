"""`stillwatch doctor`: checks what the daemon depends on, and names the fix for each fault."""

from argparse import Namespace
from collections.abc import Callable

from edge.doctor import Finding, device, network
from edge.doctor.camera import CameraTrial
from edge.errors import Failure
from edge.settings import Settings


def main(arguments: Namespace, settings: Settings) -> int:
    trial = CameraTrial(settings)
    checks: dict[str, Callable[[], Finding]] = {
        "libraries": lambda: device.check_libraries(settings),
        "permissions": lambda: device.check_permissions(settings, arguments.config),
        "camera": trial.check_camera,
        **({"main stream": trial.check_main_stream} if settings.camera.record_source else {}),
        "broker": lambda: network.check_broker(settings),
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
