"""PyTorch ends the process when an operator is defined twice, so a copy of this process tries an extension first."""

from __future__ import annotations

import ctypes
import os
import resource
import signal
import warnings

LONGEST_TRIAL_SECONDS = 20
COMPLAINTS = (b"Only a single TORCH_LIBRARY", b"with the same name and overload name multiple times")


def _load_and_exit(file: str, messages: int) -> None:
    try:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Another thread may have held a lock at the fork, which nothing here would release.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(LONGEST_TRIAL_SECONDS)
        os.dup2(messages, 1)
        os.dup2(messages, 2)
        ctypes.CDLL(file)
    finally:
        os._exit(0)


def defines_operator_again(file: str) -> bool:
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python and JAX warn of any fork in a process with threads
        child = os.fork()
    if child == 0:
        _load_and_exit(file, writing)
    os.close(writing)
    with open(reading, "rb") as pipe:
        messages = pipe.read()
    os.waitpid(child, 0)
    return any(complaint in messages for complaint in COMPLAINTS)
