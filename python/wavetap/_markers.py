"""Ranges, marks and pauses. Outside `wavetap run` and other ROCTx tools they do nothing."""

import contextlib
import ctypes
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from wavetap import _files

_ROCTX = "librocprofiler-sdk-roctx.so.1"
_EVERY_THREAD = ctypes.c_uint64(0)

_Function = TypeVar("_Function", bound=Callable[..., Any])


@functools.cache
def _roctx() -> ctypes.PyDLL:
    """The copy that the profiler preloaded, if one did. Calls keep the GIL: they are over in nanoseconds."""
    try:
        library = ctypes.PyDLL(_ROCTX, os.RTLD_NOLOAD)
    except OSError:
        library = ctypes.PyDLL(_files.library(_ROCTX))
    library.roctxRangeStartA.restype = ctypes.c_uint64
    return library


def _encode(name: str) -> bytes:
    return str.encode(name.replace("\0", "\ufffd"), errors="backslashreplace")


class range:
    """Names a part of the program, and the device work launched in it. Use it in `with` or as a decorator."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a range needs a name, as in wavetap.range("step")')
        self._name = _encode(name)

    def __enter__(self) -> None:
        _roctx().roctxRangePushA(self._name)

    def __exit__(self, *exception: object) -> None:
        _roctx().roctxRangePop()

    def __call__(self, function: _Function) -> _Function:
        # Tasks take turns on a thread, so a coroutine's range cannot be one of those that nest.
        @functools.wraps(function)
        async def awaited(*arguments: Any, **keywords: Any) -> Any:
            number = _roctx().roctxRangeStartA(self._name)
            try:
                return await function(*arguments, **keywords)
            finally:
                _roctx().roctxRangeStop(ctypes.c_uint64(number))

        @functools.wraps(function)
        def called(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(_Function, awaited if inspect.iscoroutinefunction(function) else called)


def mark(name: str) -> None:
    """Marks a moment."""
    _roctx().roctxMarkA(_encode(name))


def pause() -> None:
    """Stops recording in the whole process."""
    _roctx().roctxProfilerPause(_EVERY_THREAD)


def resume() -> None:
    """Starts recording again, or for the first time under `wavetap run --selected-regions`."""
    _roctx().roctxProfilerResume(_EVERY_THREAD)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Pauses, and resumes at the end of the block."""
    pause()
    try:
        yield
    finally:
        resume()
