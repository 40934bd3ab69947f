"""The state folder: private, and used by one daemon at a time."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import Failure

DISK_FAULTS = (errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.EIO)
"""These are no reason to stop: alerts go out all the same, and the database reports the fault."""


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    descriptor = None
    try:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # needs no write, and ends with the process
            if not os.access(folder, os.W_OK) and not os.statvfs(folder).f_flag & os.ST_RDONLY:
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            # A folder with other things in it is shared, and its mode is not ours to change.
            if not any(folder.iterdir()) and folder.stat().st_uid == os.geteuid():
                folder.chmod(0o700)
        except BlockingIOError:
            raise Failure(f"another Stillwatch is using {folder}; stop it, or choose another --name") from None
        except OSError as error:
            if error.errno not in DISK_FAULTS:
                raise Failure(f"{folder} cannot be written ({error.strerror}); choose another --state-dir") from None
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def in_use(folder: Path) -> bool:
    """Whether a daemon has claimed the folder."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
