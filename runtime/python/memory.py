"""Reads any array, without a copy."""

from __future__ import annotations

import ctypes
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import driver, elements
from .native import LEGACY_STREAM, MUST_FINISH, NO_STREAM, ON_HOST, UNNAMED_STREAM, Diverted, Place


class Memory(NamedTuple):
    address: int
    element: str
    item_size: int
    shape: tuple[int, ...]
    is_contiguous: bool
    is_writable: bool
    device: int = ON_HOST
    stream: int = NO_STREAM
    owner: object = None

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.item_size

    @property
    def place(self) -> Place:
        return Place(self.device, self.stream, self.address, self.size)


class _PyBuffer(ctypes.Structure):
    _fields_ = (("address", ctypes.c_size_t), ("rest", ctypes.c_void_p * 10))


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def _python_api(name: str, result: Any, *parameters: Any) -> Any:
    """With a prototype of our own, since other modules share the attributes of `pythonapi`."""
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_get_buffer = _python_api("PyObject_GetBuffer", ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_release_buffer = _python_api("PyBuffer_Release", None, ctypes.c_void_p)
_capsule_name = _python_api("PyCapsule_GetName", ctypes.c_char_p, ctypes.py_object)
capsule_pointer = _python_api("PyCapsule_GetPointer", ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)

_ANY_BUFFER = 0x11C  # PyBUF_FULL_RO
_BUFFER_KINDS = {
    letter: kind
    for letters, kind in {"bhilqn": "i", "BHILQN": "u", "efd": "f", "?": "b", "cs": "S", "Pz&": "P", "Z": "c"}.items()
    for letter in letters
}
_DLPACK_HOSTS, _DLPACK_GPUS = (1, 3), (2, 13)  # plain and pinned; plain and managed
_DLPACK_READ_ONLY_OR_COPY = 3


def is_instance(value: object, module: str, name: str) -> bool:
    """Without importing the module: if nobody has, nothing can be of its types."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_torch(value: object) -> bool:
    return is_instance(value, "torch", "Tensor")


def is_jax(value: object) -> bool:
    return is_instance(value, "jax", "Array")


def torch_stream(device: int) -> int:
    torch: Any = sys.modules["torch"]
    return torch._C._cuda_getCurrentRawStream(device) or LEGACY_STREAM


def cupy_stream(device: int) -> int:
    cupy: Any = sys.modules["cupy"]
    return cupy.cuda.get_current_stream(device).ptr or LEGACY_STREAM


def element_of_dtype(dtype: Any) -> str:
    """Of NumPy's, which CuPy, JAX and ml_dtypes use too."""
    if not dtype.isnative:
        return elements.unnamed(dtype.itemsize)
    return str(dtype.name) if dtype.name in elements.CODES else elements.named(dtype.kind, dtype.itemsize)


def element_of_tensor(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def element_of_buffer(view: memoryview) -> str:
    return elements.named(_BUFFER_KINDS.get(view.format.lstrip("@=<0123456789")[:1], "V"), view.itemsize)


def _is_contiguous(shape: Sequence[int], strides: Sequence[int] | None, step: int) -> bool:
    if strides is None or 0 in shape:
        return True
    for extent, stride in zip(reversed(shape), reversed(strides)):
        if extent != 1 and stride != step:
            return False
        step *= extent
    return True


def _from_buffer(view: memoryview) -> Memory:
    buffer = _PyBuffer()
    _get_buffer(view, ctypes.byref(buffer), _ANY_BUFFER)
    address = buffer.address
    _release_buffer(ctypes.byref(buffer))
    shape = view.shape or ()
    return Memory(
        address, element_of_buffer(view), view.itemsize, shape, view.c_contiguous, not view.readonly, owner=view
    )


def _from_numpy(array: Any, name: str) -> Memory:
    if is_instance(array, "numpy.ma", "MaskedArray"):
        raise TypeError(f"{name} has a mask, which C cannot see; pass {name}.filled()")
    if array.dtype.hasobject:
        raise TypeError(f"{name} holds Python objects")
    address, element, flags = array.ctypes.data, element_of_dtype(array.dtype), array.flags
    return Memory(address, element, array.itemsize, array.shape, flags.c_contiguous, flags.writeable, owner=array)


def _from_torch(tensor: Any, name: str) -> Memory:
    torch: Any = sys.modules["torch"]
    if tensor.is_conj() or tensor.is_neg():
        kind, remedy = ("conjugate", "resolve_conj") if tensor.is_conj() else ("negative", "resolve_neg")
        raise ValueError(f"{name} is a {kind} view, whose memory holds other values; pass {name}.{remedy}()")
    if is_instance(tensor, "torch.masked", "MaskedTensor"):
        raise TypeError(f"{name} has a mask, which C cannot see; pass {name}.to_tensor(0)")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError(f"{name} must be a dense tensor")
    has_no_memory = Diverted(f"{name} is a tensor with no memory of its own on the host or on a CUDA GPU")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ or not (tensor.is_cuda or tensor.is_cpu):
        raise has_no_memory
    try:
        address = tensor.data_ptr()
    except RuntimeError:  # under vmap and its kin
        raise has_no_memory from None
    if not address and tensor.numel():
        raise has_no_memory
    device, stream = (
        (tensor.device.index, torch_stream(tensor.device.index)) if tensor.is_cuda else (ON_HOST, NO_STREAM)
    )
    element, shape = element_of_tensor(tensor), tuple(tensor.shape)
    return Memory(address, element, tensor.element_size(), shape, tensor.is_contiguous(), True, device, stream, tensor)


def _from_cupy(array: Any) -> Memory:
    element, device = element_of_dtype(array.dtype), array.data.device_id
    layout = (array.itemsize, array.shape, array.flags.c_contiguous)
    return Memory(array.data.ptr, element, *layout, True, device, cupy_stream(device), array)


def _from_jax(array: Any, name: str) -> Memory:
    if is_instance(array, "jax.core", "Tracer"):
        raise Diverted(f"{name} is being traced by JAX, which needs the function's outputs in the manifest's `arrays`")
    if len(array.devices()) > 1:
        raise ValueError(f"{name} lies on several devices; call the function inside jax.shard_map")
    return _from_dlpack(array.block_until_ready(), name)._replace(is_writable=False)


def _from_cuda_array(array: object, interface: dict[str, Any], name: str) -> Memory:
    if interface.get("mask") is not None:
        raise TypeError(f"{name} has a mask, which C cannot see")
    address, is_read_only = interface["data"][0] or 0, interface["data"][1]
    order, kind, size = interface["typestr"][0], interface["typestr"][1], int(interface["typestr"][2:])
    shape = tuple(interface["shape"])
    layout = (size, shape, _is_contiguous(shape, interface.get("strides"), size))
    place = (driver.device_of(address), interface.get("stream") or UNNAMED_STREAM)
    return Memory(
        address, elements.named("V" if order == ">" else kind, size), *layout, not is_read_only, *place, array
    )


def _from_dlpack(array: Any, name: str) -> Memory:
    device_type, device = array.__dlpack_device__()
    if device_type not in _DLPACK_HOSTS + _DLPACK_GPUS:
        raise TypeError(f"{name} is neither in host memory nor on a CUDA GPU")
    # The producer makes that stream wait for its own.
    options = {"stream": LEGACY_STREAM} if device_type in _DLPACK_GPUS else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        capsule = array.__dlpack__(**options)
    kind = _capsule_name(capsule)
    start = capsule_pointer(capsule, kind)
    is_versioned = kind == b"dltensor_versioned"
    is_writable = not (is_versioned and ctypes.c_uint64.from_address(start + 24).value & _DLPACK_READ_ONLY_OR_COPY)
    tensor = _DLTensor.from_address(start + 32 if is_versioned else start)
    shape, size = tuple(tensor.shape[: tensor.rank]), tensor.bits * tensor.lanes // 8
    element = elements.NAMES.get(tensor.code | tensor.bits << 8) if tensor.lanes == 1 else None
    layout = (size, shape, _is_contiguous(shape, tensor.strides[: tensor.rank] if tensor.strides else None, 1))
    # The producer shows none of its streams, and may read or reuse the memory as soon as the call returns.
    device, stream = (device, MUST_FINISH) if options else (ON_HOST, NO_STREAM)
    # The capsule is not consumed, so it frees the tensor when it goes.
    address = tensor.data + tensor.byte_offset
    return Memory(address, element or elements.unnamed(size), *layout, is_writable, device, stream, capsule)


def memory_of(value: Any, name: str) -> Memory | None:
    """None for what is no array."""
    if is_instance(value, "numpy", "ndarray"):
        return _from_numpy(value, name)
    if is_torch(value):
        return _from_torch(value, name)
    if is_instance(value, "cupy", "ndarray"):
        return _from_cupy(value)
    if is_jax(value):
        return _from_jax(value, name)
    interface = getattr(value, "__cuda_array_interface__", None)
    # That interface has no names for the narrow floats, and DLPack has.
    if interface is not None and not (interface["typestr"][1:] in ("V1", "V2") and hasattr(value, "__dlpack__")):
        return _from_cuda_array(value, interface, name)
    try:
        return _from_buffer(memoryview(value))
    except TypeError:
        return _from_dlpack(value, name) if hasattr(value, "__dlpack__") else None
