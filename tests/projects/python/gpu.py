"""The package of sample.lua, on the GPU tensors of PyTorch, CuPy and JAX. A library that has no GPU is skipped."""

import importlib
import os
import unittest

import numpy as np
import sample

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_ENABLE_X64"] = "1"
COUNT, TURNS = 1 << 24, 50


def library(name, has_gpu):
    try:
        module = importlib.import_module(name)
    except ImportError:
        raise unittest.SkipTest(f"no {name}") from None
    if not has_gpu(module):
        raise unittest.SkipTest(f"{name} has no GPU")
    return module


class Tensors(unittest.TestCase):
    def check_library(self, zeros, stream):
        # Work that is still queued on the producer's own stream comes first, and its next work sees the result.
        sample.axpy(zeros(1), zeros(1), 1)
        with stream:
            x, y = zeros(COUNT), zeros(COUNT)
            for _ in range(TURNS):
                x += 1
            sample.axpy(y, x, 2)
            self.assertEqual((float(y.min()), float(y.max())), (2 * TURNS, 2 * TURNS))
        sample.axpy(y, y, 1)
        self.assertEqual(sample.dot(x[:3], y[5:8]), 3 * TURNS * 4 * TURNS)
        sample.axpy(zeros(0), zeros(0), 1)

        columns, rows = zeros((2, 2)).T, [zeros(1), zeros(2)]
        sample.number(sample.offset(columns, 1, -1))
        sample.count_up(rows)
        self.assertEqual((columns.tolist(), rows[1].tolist()), ([[9, 10], [19, 20]], [1, 2]))

        self.assertRaisesRegex(TypeError, "'x': it is on the host", sample.axpy, y, np.ones(COUNT), 1)
        self.assertRaisesRegex(TypeError, "'m': .*float64", sample.twice, zeros((2, 2)))
        self.assertRaisesRegex(sample.Error, "^axpy: ", sample.axpy, y, x[:2], 1)

    def test_torch(self):
        torch = library("torch", lambda torch: torch.cuda.is_available())
        self.check_library(
            lambda shape: torch.zeros(shape, dtype=torch.float64, device="cuda"), torch.cuda.stream(torch.cuda.Stream())
        )
        on_host = torch.ones(2, dtype=torch.float64)
        sample.axpy(on_host, on_host.pin_memory(), 1)
        self.assertEqual(on_host.tolist(), [2, 2])
        self.assertRaisesRegex(TypeError, "'x'", sample.dot, on_host.requires_grad_(), on_host)

    def test_cupy(self):
        cupy = library("cupy", lambda cupy: cupy.is_available())
        self.check_library(cupy.zeros, cupy.cuda.Stream(non_blocking=True))

    def test_jax(self):
        jax = library("jax", lambda jax: jax.default_backend() == "gpu")
        x = jax.numpy.zeros(COUNT)
        for _ in range(TURNS):
            x = x + 1
        self.assertEqual(sample.dot(x, x), COUNT * TURNS**2)
        self.assertRaisesRegex(TypeError, "'y': it is read-only", sample.axpy, x, x, 1)


if __name__ == "__main__":
    unittest.main()
