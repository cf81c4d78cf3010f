"""Calls a generated kernel on NumPy arrays, with no copy, and checks it against NumPy.

    heddle gen smooth.lua -o gen
    cc -std=c11 -O2 -fopenmp -fPIC -shared -I gen binding.c gen/*.c -lm -o libsmooth.so
    python3 smooth.py
"""
import ctypes
import sys
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_double, c_size_t, c_void_p, py_object
from pathlib import Path

import numpy as np

library = ctypes.CDLL(str(Path(__file__).resolve().with_name("libsmooth.so")))
library.hd_last_error.restype = c_char_p
library.hd_array_host_view.restype = c_void_p
# NumPy's deleter runs Python code, so the call that may reach it keeps the interpreter's lock.
destroy = ctypes.PyDLL(library._name).hd_array_destroy
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))

HD_READ = 1
USED = b"used_dltensor"  # a capsule keeps a pointer to its name
Image = ctypes.c_int64 * (c_size_t.in_dll(library, "image_bytes").value // 8)


def must(succeeded):
    if not succeeded:
        raise ValueError(library.hd_last_error().decode())


@contextmanager
def image(array):
    """Lends a NumPy array to Heddle, and leaves in it what kernels wrote, on whichever device they ran."""
    capsule, handle = array.__dlpack__(), Image()
    must(library.image_from_dlpack(handle, c_void_p(capsule_pointer(capsule, b"dltensor"))) == 0)
    rename_capsule(capsule, USED)  # the handle owns the tensor now
    try:
        yield handle
        must(library.hd_array_host_view(handle, HD_READ))
    finally:
        destroy(handle)


def smooth(v, u):
    change = c_double()
    with image(v) as target, image(u) as source:
        must(library.smooth(None, target, source, byref(change)) == 0)
    return change.value


def main():
    u = np.random.default_rng(1).random((60, 100))[::-1, ::2].T
    v = np.zeros(u.shape)
    references = sys.getrefcount(u)
    change = smooth(v, u)
    expected = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    assert np.array_equal(v[1:-1, 1:-1], expected) and not v[0].any()
    assert change == abs(expected - u[1:-1, 1:-1]).max()
    assert sys.getrefcount(u) == references
    print("Heddle and NumPy agree")

    for wrong in (u.astype(np.float32), u[0], v):
        try:
            smooth(v, wrong)
        except ValueError as error:
            print("refused:", error)


if __name__ == "__main__":
    main()
