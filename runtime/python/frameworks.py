"""Introduces each framework to the native half, once the program has imported it.

Whatever the native half reads directly is first tried on arrays whose answers are known. Where that fails, as it may
with a version that is yet to come, calls are slower and still right.
"""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path
from typing import Any, Callable

from . import driver, elements, native, torch_state
from .imports import when_imported
from .memory import capsule_pointer, cupy_stream, torch_stream
from .parameters import stream_handle

# True only to PyTorch's compiler, while it traces.
is_compiling: Callable[[], bool] = bool

_DISPATCH_KEYS = "_ZN3c104impl26raw_local_dispatch_key_setE"

_stream_getters: list[Callable[[int], int]] = []


def watch_imports() -> None:
    when_imported("numpy", _add_numpy)
    when_imported("ml_dtypes", _add_elements)
    when_imported("torch", _add_torch)
    when_imported("torch._dynamo", _add_compiler)
    when_imported("cupy", _add_cupy)


def handle_or_current(stream: object) -> int:
    """Without one, the stream that a call with no arrays would run on."""
    if stream is not None or not _stream_getters or (device := driver.current_device()) is None:
        return stream_handle(stream)
    handles = [getter(device) for getter in reversed(_stream_getters)]
    return next((handle for handle in handles if handle > native.LEGACY_STREAM), 0)


def _add_stream_getter(getter: Callable[[int], int], exchange_api: object = 0) -> None:
    _stream_getters.append(getter)
    native.add_stream_getter(getter, exchange_api)


def _add_elements(package: Any) -> None:
    numpy: Any = sys.modules["numpy"]

    # The commonest come last, and so are found first.
    for name in sorted(elements.CODES, key=lambda name: name in ("float32", "float64", "int32", "int64")):
        if scalar := vars(package).get("bool_" if name == "bool" else name):
            native.add_numpy_element(numpy.dtype(scalar), elements.CODES[name])


class _NumpyFields(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("rank", ctypes.c_int),
        ("others", ctypes.c_size_t * 3),
        ("dtype", ctypes.c_size_t),
        ("flags", ctypes.c_int),
    )


def _add_numpy(numpy: Any) -> None:
    array = numpy.zeros((2, 3))
    fields = _NumpyFields.from_address(id(array) + object.__basicsize__)
    found = (fields.data, fields.rank, fields.dtype, fields.flags)
    if found == (array.ctypes.data, array.ndim, id(array.dtype), array.flags.num):
        _add_elements(numpy)
        native.add_numpy(numpy.ndarray)


def _add_cupy(cupy: Any) -> None:
    codes: dict[object, int] = {}

    def read(array: Any, use: int) -> tuple[object, ...] | None:
        data, dtype = array.data, array.dtype
        if dtype not in codes:
            codes[dtype] = elements.CODES.get(dtype.name, 0) if dtype.isnative else 0
        if not codes[dtype] or not array.flags.c_contiguous:
            return None
        return data.ptr, codes[dtype], array.shape, data.device_id, cupy_stream(data.device_id)

    native.add_reader(cupy.ndarray, read)
    _add_stream_getter(cupy_stream)


def _observer_bits(torch: Any, included: ctypes.c_uint64) -> int | None:
    """The bits of this thread's `included` keys that show an observer. Each key is turned on and off to find its own."""
    bits = 0
    for key in torch_state.observer_keys(torch):
        was_on, seen = torch._C._dispatch_tls_is_dispatch_key_included(key), []
        for is_on in (False, True, was_on):
            torch._C._dispatch_tls_set_dispatch_key_included(key, is_on)
            seen.append(included.value)
        if seen[1] <= seen[0]:
            return None
        bits |= seen[0] ^ seen[1]
    return bits


def _torch_facts(torch: Any) -> tuple[object, ...] | None:
    """DLPack's exchange API, and then `TorchFacts` of arrays.cpp."""
    exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    if type(exchange).__name__ != "PyCapsule":
        return None
    api = capsule_pointer(exchange, b"dlpack_exchange_api")
    table = (ctypes.c_size_t * 7).from_address(api)
    library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib/libtorch_python.so"), os.RTLD_NOLOAD)
    names = (
        "_ZN2at6native6is_negERKNS_6TensorE",
        "_ZN2at6native7is_conjERKNS_6TensorE",
        "_ZNK3c1010TensorImpl13requires_gradEv",
        "_ZN3c108GradMode10is_enabledEv",
        "_ZN5torch8autograd4impl15version_counterERKN2at6TensorE",
        "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE",
    )
    if (
        ctypes.c_uint32.from_address(api).value != 1
        or not all(table[5:])
        or not all(hasattr(library, n) for n in (*names, _DISPATCH_KEYS))
    ):
        return None
    plain = torch.ones(1, dtype=torch.complex64, device="cpu")
    probes = (plain, plain.conj().imag, plain.conj())
    words = range(object.__basicsize__, torch._C.TensorBase.__basicsize__, 8)
    offsets = [at for at in words if all(ctypes.c_size_t.from_address(id(p) + at).value == p._cdata for p in probes)]
    if len(offsets) != 1:
        return None
    addresses = [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in names]
    ask = ctypes.PYFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)
    answers = [[ask(address)(id(probe) + offsets[0]) for probe in probes] for address in addresses[:2]]
    forward_ad = vars(torch.autograd.forward_ad)
    if answers != [[False, True, False], [False, False, True]] or "_current_level" not in forward_ad:
        return None
    if (keys := _observer_bits(torch, ctypes.c_uint64.in_dll(library, _DISPATCH_KEYS))) is None:
        return None
    forward_mode = (forward_ad, "_current_level", torch_state.NO_DUAL_LEVEL)
    return (api, offsets[0], *addresses, library._handle, _DISPATCH_KEYS, keys, *forward_mode)


def _add_compiler(dynamo: Any) -> None:
    """Nothing is traced before this is imported, and until then a call is spared the question."""
    global is_compiling
    is_compiling = getattr(getattr(sys.modules["torch"], "compiler", None), "is_dynamo_compiling", bool)


def _add_torch(torch: Any) -> None:
    codes = {getattr(torch, name): code for name, code in elements.CODES.items() if hasattr(torch, name)}

    def read(tensor: Any, use: int) -> tuple[object, ...] | None:
        if use != native.Use.UNSEEN and torch_state.is_observed(torch, tensor):
            return None
        if not tensor.is_contiguous() or tensor.is_neg() or tensor.is_conj() or not (address := tensor.data_ptr()):
            return None
        if use == native.Use.WRITTEN:
            torch_state.note_write(torch, tensor)
        if tensor.is_cuda:
            device = tensor.get_device()
            return address, codes[tensor.dtype], tensor.shape, device, torch_stream(device)
        return (address, codes[tensor.dtype], tensor.shape, native.ON_HOST, native.NO_STREAM) if tensor.is_cpu else None

    for kind in (torch.nn.Parameter, torch.Tensor):
        native.add_reader(kind, read)
    facts = _torch_facts(torch)
    if torch.version.cuda:
        _add_stream_getter(torch._C._cuda_getCurrentRawStream, facts[0] if facts else 0)
    if facts:
        for kind in (torch.nn.Parameter, torch.Tensor):
            native.add_torch(kind, *facts)
