#!/usr/bin/env bash
# Runs Home Assistant's own test harness against the real daemon and Mosquitto, all on loopback.
# The first run downloads about 700 MB. It needs python3.14 on PATH, or micromamba to fetch it.
source "$(dirname "$0")/common.sh"

HARNESS=pytest-homeassistant-custom-component==0.13.375 # Home Assistant 2026.10.4
work=$RIGS/home-assistant

use_environment test
need_programs mosquitto=mosquitto
if [ ! -x "$work/harness/bin/pytest" ]; then
    if ! python=$(command -v python3.14); then
        micromamba create --quiet -y -p "$work/python" -c conda-forge python=3.14
        python=$work/python/bin/python
    fi
    "$python" -m venv "$work/harness"
    "$work/harness/bin/pip" install --quiet "$HARNESS"
fi

python - "$work" <<'PYTHON'
import sys
from pathlib import Path

from edge.demo.story import record

record(Path(sys.argv[1]), repeats=20)
PYTHON
VIDEO=$work/garden.mp4 "$work/harness/bin/pytest" -p no:cacheprovider --config-file /dev/null --noconftest \
    --rootdir . --import-mode importlib -o asyncio_mode=auto -o pythonpath="$PWD" --show-capture=no \
    tools/rigs/home_assistant.py "$@"
