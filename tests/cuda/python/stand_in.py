"""Controls the stand-in for CUDA, and plays a trainer that speaks DLPack. See fake_cuda.h."""

import contextlib
import ctypes
from ctypes import c_bool, c_char_p, c_int, c_int32, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p

import numpy as np

import feedline  # noqa: F401  It loads the stand-in, which is then found by its name.

COPIES, TRAINER = 0, 1
LEGACY_STREAM, PER_THREAD_STREAM = 1, 2
COPIED_FLAG = 2
GPU_COUNT = 3

_library = ctypes.CDLL("libcuda.so.1")


def _function(library, name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, library))


_calls = _function(_library, "fake_calls", c_int, c_char_p)
_calls_here = _function(_library, "fake_calls_on_this_thread", c_int, c_char_p)
_set_gate = _function(_library, "fake_set_gate", None, c_uint8, c_bool)
_read = _function(_library, "fake_read", None, c_int, c_void_p, c_void_p, c_size_t, c_void_p)
_make_stream = _function(_library, "fake_make_stream", c_void_p, c_int, c_bool)
_has_context = _function(_library, "fake_has_context", c_bool, c_int)
_is_capsule = _function(ctypes.pythonapi, "PyCapsule_IsValid", c_int, ctypes.py_object, c_char_p)
_open = _function(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, ctypes.py_object, c_char_p)
_rename = _function(ctypes.pythonapi, "PyCapsule_SetName", c_int, ctypes.py_object, c_char_p)

take_violations = _function(_library, "fake_take_violations", c_char_p)
calls_since_fork = _function(_library, "fake_calls_since_fork", c_int)
set_device = _function(_library, "fake_set_device", None, c_int)
use_current_device = _function(_library, "fake_use_current_device", c_int)
set_free_bytes = _function(_library, "fake_set_free_bytes", None, c_size_t)
after_unloading = _function(_library, "fake_after_unloading", None, c_void_p, c_void_p)
synchronize = _function(_library, "fake_synchronize", None, c_int, c_void_p)
begin_capture = _function(_library, "fake_begin_capture", None, c_void_p)
end_capture = _function(_library, "fake_end_capture", c_int, c_void_p)

_destinations = []  # Of queued reads, which may run after their test has failed.


def calls(name=""):
    return _calls(name.encode())


def calls_on_this_thread(name):
    return _calls_here(name.encode())


def get_device():
    device = c_int()
    assert _library.cudaGetDevice(ctypes.byref(device)) == 0
    return device.value


def contexts():
    return [device for device in range(GPU_COUNT) if _has_context(device)]


def make_stream(device=0):
    return _make_stream(device, False)


@contextlib.contextmanager
def shut(gate):
    _set_gate(gate, True)
    try:
        yield
    finally:
        _set_gate(gate, False)


def queue_read(device, stream, address, shape, dtype):
    """An array that holds the device's data once finished() has returned."""
    array = np.zeros(shape, dtype)
    _destinations.append(array)
    _read(device, stream, address, array.nbytes, array.ctypes.data)
    return array


def finished(arrays):
    _library.fake_wait_until_idle()
    return arrays


class _DlTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", c_uint64),
    )


# ctypes releases the GIL around this call, so the deleter is shown not to need it.
_Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class _Legacy(ctypes.Structure):
    names = (b"dltensor", b"used_dltensor")
    _fields_ = (("tensor", _DlTensor), ("owner", c_void_p), ("deleter", _Deleter))


class _Versioned(ctypes.Structure):
    names = (b"dltensor_versioned", b"used_dltensor_versioned")
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("owner", c_void_p),
        ("deleter", _Deleter),
        ("flags", c_uint64),
        ("tensor", _DlTensor),
    )


class Imported:
    """A framework's array, made through DLPack. Its death calls the deleter, as PyTorch's does."""

    managed = None

    def __init__(self, tensor, **options):
        capsule = tensor.__dlpack__(**options)
        kind = _Versioned if options.get("max_version") else _Legacy
        assert _is_capsule(capsule, kind.names[0])
        self.managed = kind.from_address(_open(capsule, kind.names[0]))
        _rename(capsule, kind.names[1])
        described = self.managed.tensor
        self.address = described.data
        self.device = (described.device_type, described.device_id)
        self.shape = tuple(described.shape[: described.ndim])
        self.dtype = np.dtype(f"{'iuf???b'[described.code]}{described.bits // 8}")

    def read(self, stream):
        return queue_read(self.device[1], stream, self.address, self.shape, self.dtype)

    def delete_after_unloading(self):
        """As a tensor that a C++ static holds."""
        after_unloading(self.managed.deleter, ctypes.addressof(self.managed))
        self.managed = None

    def __del__(self, address_of=ctypes.addressof):
        if self.managed is not None:
            self.managed.deleter(address_of(self.managed))
