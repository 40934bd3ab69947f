"""A cached kernel is rebuilt when code that it inlines changes, or when the cache is damaged."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import core

KERNEL = "from core.compiled import kernel\nfrom core.part import part\n\n@kernel\ndef whole():\n    return part()\n"
PART = "from core.compiled import inner\n\n@inner\ndef part():\n    return {}\n"
REPORT = "from core.whole import whole; print(whole(), sum(whole.stats.cache_hits.values()))"


@pytest.mark.skipif("NUMBA_CPU_NAME" in os.environ, reason="an emulated Python cannot start another")
def test_stale_and_damaged_caches_are_rebuilt(tmp_path):
    package, cache = tmp_path / "core", tmp_path / "cache"
    package.mkdir()
    for name in ("__init__.py", "compiled.py"):
        shutil.copy(Path(core.__file__).with_name(name), package)
    (package / "whole.py").write_text(KERNEL)

    def answer_and_hits():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        return subprocess.check_output(
            [sys.executable, "-Bc", REPORT], cwd=tmp_path, env=environment, text=True
        ).split()

    (package / "part.py").write_text(PART.format(1))
    assert [answer_and_hits(), answer_and_hits()] == [["1", "0"], ["1", "1"]]
    (package / "part.py").write_text(PART.format(2))
    assert answer_and_hits() == ["2", "0"]
    for pattern in ("*.nbc", "*.nbi"):
        for file in cache.rglob(pattern):
            content = bytearray(file.read_bytes())
            content[len(content) // 4 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 4)
            file.write_bytes(content)
        assert answer_and_hits() == ["2", "0"]
    assert answer_and_hits() == ["2", "1"]
