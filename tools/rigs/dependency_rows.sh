#!/usr/bin/env bash
# Runs the whole suite on the package versions of Raspberry Pi OS Bookworm, then on those of Trixie.
#   [PYTHON_3_11=...] [PYTHON_3_13=...] [ROWS="bookworm trixie"] tools/rigs/dependency_rows.sh [PYTEST ARGUMENTS]
source "$(dirname "$0")/common.sh"

status=0
for row in ${ROWS:-bookworm trixie}; do
    case $row in
    bookworm) python=${PYTHON_3_11:-python3.11} pins=(numpy==1.24.2 'opencv-python-headless==4.11.*' 'av==18.*') ;;
    trixie) python=${PYTHON_3_13:-python3.13} pins=(numpy==2.2.4 'opencv-python-headless==5.*' 'av==19.*') ;;
    esac
    place=$RIGS/row-$row
    export_commit "$place/checkout"
    [ -x "$place/venv/bin/pip" ] || "$python" -m venv "$place/venv"
    (
        cd "$place/checkout"
        export PATH=$place/venv/bin:$PATH:/usr/sbin NUMBA_CACHE_DIR=$place/kernels
        pip install --quiet --disable-pip-version-check --prefer-binary --editable '.[test]' "${pins[@]}" &&
            echo "$row: $(python --version) $(pip freeze | grep -E '^(numpy|numba|opencv.*|av)==' | xargs)" &&
            pytest --quiet --numprocesses auto "$@"
    ) || status=1
done
exit $status
