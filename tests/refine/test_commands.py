import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.support.footage import read_video, scene, write_video
from tests.support.running import ROOT, STILLWATCH


def stillwatch(*arguments):
    return subprocess.run([*STILLWATCH, *map(str, arguments)], capture_output=True, text=True, cwd=ROOT)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("refine") / "walk.mp4", scene(4, size=(160, 120), walks=[(1, 3.5)]))


@pytest.mark.parametrize(("command", "panels"), [("refine", 4), ("segment", 3)])
def test_masks_and_render(tmp_path, video, command, panels):
    done = stillwatch(command, video, "--masks", tmp_path / "masks", "--render", tmp_path / "out.mp4")
    assert (done.returncode, done.stderr) == (0, "")
    files = sorted((tmp_path / "masks").iterdir())
    assert [file.name for file in files] == [f"bin{number:06d}.png" for number in range(1, 41)]
    mask = cv2.imread(str(files[22]), cv2.IMREAD_UNCHANGED)
    assert set(np.unique(mask)) == {0, 255}
    assert cv2.boundingRect(mask) == pytest.approx((69, 40, 16, 40), abs=4)
    assert [frame.shape for _, frame in read_video(tmp_path / "out.mp4")] == [(120, 160 * panels, 3)] * 40


def test_the_report(tmp_path, video):
    done = stillwatch("refine", video, "--report", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["verdict"] == "confirmed"
    assert done.stdout == f"confirmed: {report['reason']}\n"
    assert report["boxes"][0]["box"][3] == pytest.approx(1 / 3, abs=0.03)


def test_a_clip_that_is_cut_short_is_not_rejected(tmp_path):
    clip = write_video(tmp_path / "cut.mp4", scene(8, walks=()), container_options={"movflags": "faststart"})
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    assert stillwatch("refine", clip).stdout.startswith("unsure: the clip is cut short")


@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 20])
def test_what_is_no_video_gives_one_line(tmp_path, content):
    (tmp_path / "bad.mp4").write_bytes(content)
    done = stillwatch("refine", tmp_path / "bad.mp4")
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "bad.mp4" in done.stderr


def test_precompiling_covers_every_kernel_that_clips_need():
    script = """
import sys
from core.refine.precompile import compile_kernels
from core.refine.examine import refine, segment
from tests.refine.scenes import puppet, refined, stream, walk
import numpy as np

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("core.refine.")]
    kernels = [value for module in modules for value in vars(module).values() if hasattr(value, "signatures")]
    return {(kernel.__name__, len(kernel.signatures)) for kernel in kernels}

compile_kernels()
before = compiled()
refined(puppet()[0])
refined([np.roll(frame, 3 * number, axis=1) for number, frame in enumerate(walk()[0])])
list(segment(stream(walk(14, {5: 20, 6: 26})[0])))
assert compiled() == before, compiled() - before
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)
