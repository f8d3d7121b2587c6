"""The CUDA driver, for what is not on the way of every call."""

from __future__ import annotations

import collections
import ctypes
import functools
import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .native import ON_SOME_GPU

_MEMORY_TYPE, _DEVICE_ORDINAL = 2, 9
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_NOT_READY = 600
MISSING = "there is no NVIDIA driver here, or it is older than CUDA 12"


class DriverError(RuntimeError):
    """Each binding raises it again as its own Error."""


@functools.cache
def _find() -> ctypes.CDLL | None:
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    library.cuInit(0)
    return library


def load() -> ctypes.CDLL:
    if (library := _find()) is None:
        raise DriverError(MISSING)
    return library


def describe(status: int) -> str:
    name, text = ctypes.c_char_p(), ctypes.c_char_p()
    load().cuGetErrorName(status, ctypes.byref(name))
    load().cuGetErrorString(status, ctypes.byref(text))
    return f"{(name.value or b'error %d' % status).decode()}: {(text.value or b'unknown').decode()}"


def check(status: int) -> None:
    if status != 0:
        raise DriverError(describe(status))


def _pointer_attribute(address: int, attribute: int) -> int | None:
    library, value = _find(), ctypes.c_int()
    is_known = library and library.cuPointerGetAttribute(ctypes.byref(value), attribute, ctypes.c_uint64(address)) == 0
    return value.value if is_known else None


def device_of(address: int) -> int:
    device = _pointer_attribute(address, _DEVICE_ORDINAL)
    return ON_SOME_GPU if device is None else device


def is_pinned(address: int) -> bool:
    return _pointer_attribute(address, _MEMORY_TYPE) is not None


def current_device() -> int | None:
    """None where no context is current."""
    library, device = _find(), ctypes.c_int()
    return device.value if library and library.cuCtxGetDevice(ctypes.byref(device)) == 0 else None


def context_id() -> int:
    """Of the current context; without one, the first GPU's primary context becomes current."""
    context, identity = ctypes.c_void_p(), ctypes.c_uint64()
    check(load().cuCtxGetCurrent(ctypes.byref(context)))
    if not context:
        check(load().cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
        check(load().cuCtxSetCurrent(context))
    check(load().cuCtxGetId(context, ctypes.byref(identity)))
    return identity.value


def is_in_green_context() -> bool:
    green = ctypes.c_void_p()
    can_ask = hasattr(load(), "cuStreamGetGreenCtx")
    return can_ask and load().cuStreamGetGreenCtx(None, ctypes.byref(green)) == 0 and bool(green)


@contextmanager
def primary_context() -> Iterator[None]:
    """Of the current GPU."""
    context = ctypes.c_void_p()
    check(load().cuDevicePrimaryCtxRetain(ctypes.byref(context), current_device()))
    check(load().cuCtxPushCurrent_v2(context))
    try:
        yield
    finally:
        load().cuCtxPopCurrent_v2(ctypes.byref(context))


_held: collections.deque[tuple[ctypes.c_void_p, object]] = collections.deque()
_held_lock = threading.RLock()


def hold_until(event: int, arrays: object) -> None:
    """Keeps host arrays that the GPU may still be using. They are let go by a later call, once it has finished."""
    with _held_lock:
        while _held and load().cuEventQuery(_held[0][0]) != _NOT_READY:
            load().cuEventDestroy_v2(_held.popleft()[0])
        _held.append((ctypes.c_void_p(event), arrays))


def this_gpu() -> str:
    device, major, minor, name = ctypes.c_int(), ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    load().cuCtxGetDevice(ctypes.byref(device))
    load().cuDeviceGetName(name, len(name), device)
    load().cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
    load().cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    return f"{name.value.decode()} is sm_{major.value}{minor.value}"


def parameter_sizes(function: int) -> list[int]:
    if not hasattr(load(), "cuFuncGetParamInfo"):
        raise DriverError("a driver older than CUDA 12.4 cannot say what a kernel's parameters are")
    sizes, offset, size = [], ctypes.c_size_t(), ctypes.c_size_t()
    for index in map(ctypes.c_size_t, itertools.count()):
        if load().cuFuncGetParamInfo(ctypes.c_void_p(function), index, ctypes.byref(offset), ctypes.byref(size)):
            break
        sizes.append(size.value)
    return sizes
