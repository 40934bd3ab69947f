"""How every kernel is compiled and cached.

Numba checks only a kernel's own file for changes, and trusts whatever it finds on disk. Here a cached kernel
depends on every `core` module that its file imports, and carries a checksum, so a stale or damaged one is rebuilt.
"""

import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.core.types.misc import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

ROOT = Path(__file__).parent.parent
CORE_IMPORT = re.compile(r"^from (core[\w.]*) import (\w+)", re.MULTILINE)


@cache
def _fingerprint(file: Path) -> int:
    source = file.read_text("utf-8")
    modules = [name for module, first in CORE_IMPORT.findall(source) for name in (module, f"{module}.{first}")]
    files = [ROOT / f"{name.replace('.', '/')}.py" for name in modules]
    return zlib.crc32(f"{source}{[_fingerprint(other) for other in files if other.is_file()]}".encode())


class _CheckedFiles(IndexDataCacheFile):
    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # unpickling damaged bytes can raise anything
            return {}

    def save(self, key: Any, data: Any) -> None:
        packed = self._dump(data)
        with suppress(OSError):  # a full disk costs a recompilation, not the run
            super().save(key, (zlib.crc32(packed), packed))

    def load(self, key: Any) -> Any:
        try:
            checksum, packed = super().load(key)
        except Exception:  # absent or damaged
            return None
        return pickle.loads(packed) if zlib.crc32(packed) == checksum else None


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _fingerprint(Path(function.__code__.co_filename))
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which costs 10 MB and which running the code does not need.
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def _compile(function: Function, **options: Any) -> Any:
    dispatcher = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    # Numba would compile the function anew for every constant that another kernel passes it.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, keywords: resolve([unliteral(kind) for kind in types], keywords)
    return dispatcher


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = _compile(function, **options)
    with suppress(RuntimeError):  # nowhere to write: compile at each start
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def live_kernel(function: Function) -> Function:
    """A kernel that cannot allocate, and so spends no time counting references."""
    return kernel(function, _nrt=False)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call, and that is merged into them."""
    return cast(Function, _compile(function, no_cpython_wrapper=True, forceinline=True))
