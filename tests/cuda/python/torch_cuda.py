"""A model of torch.cuda on the stand-in, which handles devices as c10/cuda/CUDAFunctions.cpp."""

import contextlib
import sys
import threading

import stand_in as cuda


class TorchCuda:
    def __init__(self):
        self.emptied_by = []
        self.is_capturing = False
        self._started = False
        self._allocated = [0] * cuda.GPU_COUNT
        self._thread = threading.local()

    @classmethod
    def install(cls):
        sys.modules["torch.cuda"] = module = cls()
        return module

    def is_available(self):
        return True

    def is_initialized(self):
        return self._started

    def device_count(self):
        return cuda.GPU_COUNT

    def current_device(self):
        self._started = True
        deferred = getattr(self._thread, "deferred", None)
        return cuda.get_device() if deferred is None else deferred

    def set_device(self, index):
        self._started = True
        self._thread.deferred = None
        cuda.set_device(index)

    @contextlib.contextmanager
    def device(self, index):
        """On the way out it only notes a device that has no context, and CUDA's own stays."""
        previous = self.current_device()
        self.set_device(int(str(index).removeprefix("cuda:")))
        yield
        if previous in cuda.contexts():
            self.set_device(previous)
        else:
            self._thread.deferred = previous

    def memory_allocated(self, index):
        return self._allocated[index]

    def empty_cache(self):
        if self.is_capturing:
            raise RuntimeError("a capture is under way")
        cuda.use_current_device()
        cuda.set_free_bytes(1 << 30)
        self.emptied_by.append(threading.get_ident())

    def allocate(self, index, size):
        """As model.to(f"cuda:{index}")."""
        with self.device(index):
            self._allocated[index] += size

    def fill_cache(self):
        cuda.set_free_bytes(0)
