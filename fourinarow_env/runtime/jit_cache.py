"""A disk cache of compiled kernels that detects stale and corrupt entries.

numba's own cache has three faults. It watches only the function's file, and misses an edit to a callee in another
file. A truncated entry raises on every later run. Entries are numbered through a shared index, so two processes that
compile concurrently, as on a cluster, can load each other's code.

Entries are written to the first writable directory among `$NUMBA_CACHE_DIR`, the package's `__pycache__`, the user's
cache directory and a private temporary directory. Those in `__pycache__` are read even if it is read-only.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import llvmlite
import numba
from numba.core import caching, serialize

from fourinarow_env.runtime.atomic import write_atomically
from fourinarow_env.runtime.errors import InputError
from fourinarow_env.runtime.log import logger

_CHECKSUM_SIZE = hashlib.sha256().digest_size

_CacheKey = tuple[object, ...]  # numba's key: the signature, the target processor, and hashes of the bytecode


class _TemporaryDirectoryLocator(caching.UserWideCacheLocator):
    """A cache directory for a user who can write to neither the installation nor a home directory."""

    def __init__(self, function: Callable[..., object], source_path: str) -> None:
        super().__init__(function, source_path)  # type: ignore[no-untyped-call]
        self._subdirectory = self.get_suitable_cache_subpath(source_path)  # type: ignore[no-untyped-call]

    def get_cache_path(self) -> str:
        return str(_create_private_directory() / self._subdirectory)


class _KernelCacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _TemporaryDirectoryLocator]  # noqa: RUF012


class KernelCache(caching.FunctionCache):
    """numba's function cache, with its storage replaced.

    An entry depends on the source of `fourinarow_env` and of the function's own top-level package. A kernel may
    therefore call only kernels in those two packages.
    """

    _impl_class = _KernelCacheImpl

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        package_names = [module_name.partition(".")[0] for module_name in (__name__, function.__module__)]
        source_hash = b"".join(_hash_package_source(package_name) for package_name in package_names)
        directories = [Path(self.cache_path), Path(inspect.getfile(function)).with_name("__pycache__")]
        path_prefixes = [directory / self._impl.filename_base for directory in directories]
        self._cache_file = _ChecksummedCacheStore(path_prefixes, source_hash)  # type: ignore[assignment]


class _ChecksummedCacheStore:
    """One file per signature and processor, prefixed by a checksum of its payload, the source and the compiler.

    Entries are saved under the first of `path_prefixes`, and loaded from any of them.
    """

    def __init__(self, path_prefixes: Sequence[Path], source_hash: bytes) -> None:
        self._path_prefixes = path_prefixes
        self._salt = source_hash + f"{numba.__version__} {llvmlite.__version__}".encode()

    def load(self, key: _CacheKey) -> object | None:
        for path in self._list_paths(key):
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                payload = content[_CHECKSUM_SIZE:]
                if content[:_CHECKSUM_SIZE] == self._compute_checksum(payload):
                    return pickle.loads(payload)
        log_compilation_once()
        return None

    def save(self, key: _CacheKey, compiled_kernel: object) -> None:
        payload = serialize.dumps(compiled_kernel)
        with contextlib.suppress(OSError, InputError):  # if the disk is full, the next process compiles again
            write_atomically(self._compute_checksum(payload) + payload, self._list_paths(key)[0])

    def _compute_checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._salt + payload).digest()

    def _list_paths(self, key: _CacheKey) -> list[Path]:
        signature_and_processor = repr(key[:2]).encode()
        key_hash = hashlib.sha256(signature_and_processor).hexdigest()[:16]
        return [Path(f"{path_prefix}.{key_hash}.nbc") for path_prefix in self._path_prefixes]


def _create_private_directory() -> Path:
    """Return this user's cache directory in the temporary directory, or raise `OSError`.

    Loading an entry executes it, so a directory that another user owns or can write to is rejected.
    """
    if sys.platform == "win32":  # each user has a separate temporary directory
        return Path(tempfile.gettempdir(), "fourinarow-kernels")
    path = Path(tempfile.gettempdir(), f"fourinarow-kernels-{os.getuid()}")
    path.mkdir(mode=stat.S_IRWXU, exist_ok=True)
    status = path.lstat()
    is_shared = status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    if is_shared or not stat.S_ISDIR(status.st_mode):
        raise PermissionError(f"{path} is not a private directory")
    return path


@functools.cache
def log_compilation_once() -> None:
    """Explain the compilation delay. Later calls in the same process do nothing."""
    logger.info("Compiling the kernels that this run needs. Each is compiled once, and then cached.")


@functools.cache
def _hash_package_source(package_name: str) -> bytes:
    source_paths = sorted(Path(sys.modules[package_name].__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in source_paths)).digest()
