"""Makes a new worker independent of its parent and its siblings, in all but its lifetime."""

import contextlib
import ctypes
import fcntl
import gc
import multiprocessing
import os
import random
import re
import signal
import stat
import sys
from pathlib import Path

from feedline import _core

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_MATH_LIBRARY = re.compile(r"/\S*/lib(?:\w*openblas|mkl_rt|[gi]?omp)[^/\s]*$", re.MULTILINE)
_THREAD_SETTERS = (
    "omp_set_num_threads",
    "MKL_Set_Num_Threads",
    *(f"{maker}openblas_set_num_threads{bits}" for maker in ("", "scipy_") for bits in ("", "64_")),
)


def follow_parent(parent: int) -> None:
    """The worker ends when its parent does, and leaves Ctrl-C to it."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A trainer's handler might save a checkpoint.
    try:
        _core.exit_when_readable(os.pidfd_open(parent))
    except (AttributeError, OSError):
        # The sentinel is second best, since it also waits for all that the parent forks later.
        if (process := multiprocessing.parent_process()) is not None:
            _core.exit_when_readable(process.sentinel)


def detach_from_fork() -> None:
    """Gives the worker a position of its own in each open file, which a fork would share."""
    gc.freeze()  # Collecting the parent's objects would copy their pages, and run their finalizers.
    for name in os.listdir("/proc/self/fd") if os.path.isdir("/proc/self/fd") else ():
        with contextlib.suppress(OSError):
            _reopen(int(name))


def _reopen(file: int) -> None:
    flags = fcntl.fcntl(file, fcntl.F_GETFL)
    is_output = file <= 2 or flags & (os.O_WRONLY | os.O_APPEND)
    if is_output or not stat.S_ISREG(os.fstat(file).st_mode):
        return
    own = os.open(f"/proc/self/fd/{file}", flags & (os.O_ACCMODE | os.O_DIRECT))
    try:
        os.lseek(own, os.lseek(file, 0, os.SEEK_CUR), os.SEEK_SET)
        os.dup2(own, file, os.get_inheritable(file))
    finally:
        os.close(own)


def use_one_thread() -> None:
    """The variables reach the libraries that are loaded later, and the calls all others."""
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    if opencv := sys.modules.get("cv2"):
        opencv.setNumThreads(0)
    with contextlib.suppress(OSError):
        for path in set(_MATH_LIBRARY.findall(os.fsdecode(Path("/proc/self/maps").read_bytes()))):
            with contextlib.suppress(OSError):
                library = ctypes.CDLL(path, os.RTLD_NOLOAD)
                for name in _THREAD_SETTERS:
                    if hasattr(library, name):
                        getattr(library, name)(1)


def reseed() -> None:
    """From the system, so that ranks differ too. No seed could make these draws repeat, since any
    worker may get any row."""
    random.seed()
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()
