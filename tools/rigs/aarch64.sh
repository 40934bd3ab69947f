#!/usr/bin/env bash
# Runs the core on an emulated Cortex-A53: the mixture's output against this machine's, its assembly, then the tests.
#   sudo tools/rigs/aarch64.sh [PYTEST ARGUMENTS]
source "$(dirname "$0")/common.sh"
need_root
use_environment test
need_programs qemu-aarch64=qemu-user llvm-mca=llvm
root=$RIGS/aarch64

debian_root "$root" bookworm --architectures=arm64 --variant=extract --include=python3,libstdc++6,libgomp1
export_commit "$root/checkout"
if [ ! -e "$root/site/pytest" ]; then
    # shellcheck disable=SC2046
    pip install --quiet --no-warn-conflicts --target "$root/site" --only-binary=:all: --python-version 3.11 \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        $(dependencies) numpy==1.24.2 pytest hypothesis
fi
cd "$root/checkout"
arm_python() {
    NUMBA_CPU_NAME=cortex-a53 NUMBA_CPU_FEATURES=+neon NUMBA_CACHE_DIR=$root/kernels PYTHONPATH=$root/site:. \
        OPENBLAS_NUM_THREADS=1 qemu-aarch64 -cpu cortex-a53 -L "$root" "$root/usr/bin/python3.11" "$@"
}

here=$(PYTHONPATH=. python tools/mixture_probe.py)
there=$(arm_python tools/mixture_probe.py --asm "$root/mixture.s")
check "the mixture's output is bit-identical: $there" [ "$here" = "$there" ]
check "its inner loop is NEON on 16-bit lanes" python tools/rigs/inner_loop.py "$root/mixture.s"
check "the core tests pass" arm_python -m pytest --quiet --noconftest -p no:cacheprovider "${@:-tests/core}"
