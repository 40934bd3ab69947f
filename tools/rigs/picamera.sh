#!/usr/bin/env bash
# Runs `stillwatch run picamera` on real picamera2 and libcamera's virtual camera, through to a playable clip.
#   sudo tools/rigs/picamera.sh
source "$(dirname "$0")/common.sh"
need_root
root=$RIGS/picamera

debian_root "$root" trixie "deb $MIRROR trixie-backports main" --variant=apt \
    --aptopt='APT::Default-Release "trixie-backports"' \
    --include=python3-numpy,python3-pil,python3-prctl,python3-libcamera,libcamera-ipa
export_commit "$root/checkout"
into_root=(python3 -m pip install --quiet --upgrade --target "$root/site" --only-binary=:all: --python-version 3.13)
if [ ! -e "$root/site/picamera2" ]; then
    # shellcheck disable=SC2046
    "${into_root[@]}" $(dependencies) numpy==2.2.4
    "${into_root[@]}" --no-deps picamera2 simplejpeg piexif videodev2
fi
"${into_root[@]}" --no-deps "$root/checkout"
unshare -mn sh -ec "mount -t proc proc '$root/proc'; mount -t sysfs -o ro sysfs '$root/sys'
    exec chroot '$root' env -i -C /checkout PYTHONPATH=/site NUMBA_CACHE_DIR=/kernels LIBCAMERA_LOG_LEVELS='*:FATAL' \
        /usr/bin/python3 -m tools.rigs.virtual_camera"
