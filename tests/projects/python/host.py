"""The package of sample.lua, on the host's arrays."""

import array
import inspect
import math
import pickle
import sys
import threading
import unittest
from types import SimpleNamespace

import numpy as np
import sample
from numpy.testing import assert_array_equal


class Tensor:
    """An array that has only DLPack."""

    def __init__(self, held):
        self.__dlpack__, self.__dlpack_device__ = held.__dlpack__, held.__dlpack_device__


def read_only(a):
    a.flags.writeable = False
    return a


class Calls(unittest.TestCase):
    def refused(self, argument, reason, function, *arguments, **keywords):
        with self.assertRaisesRegex(TypeError, f"^{function.__name__}\\(\\) .*'{argument}'.*{reason}"):
            function(*arguments, **keywords)

    def test_arrays_change_in_place(self):
        y, x = np.ones(3), read_only(np.arange(3.0))
        self.assertIsNone(sample.axpy(y, x, a=2))
        sample.axpy(y, y, np.float32(1))
        sample.axpy(x=array.array("d", [1, 1, 1]), a=1.0, y=Tensor(y))
        assert_array_equal(y, [3, 7, 11])
        sample.axpy(np.ones(0), np.ones(0), 1)
        self.assertIsNone(sample.nothing())

    def test_results(self):
        x = np.arange(3.0)
        self.assertEqual(sample.dot(x, x), 5)
        self.assertEqual(sample.dot(x, x, total=1), 6)
        self.assertEqual(
            sample.echo(-128, 2**64 - 1, math.inf, True, 1 + 2j), (-128, 2**64 - 1, math.inf, True, 1 + 2j)
        )
        self.assertEqual(sample.echo(np.int64(127), np.uint8(3), 2**70, np.False_, 3), (127, 3, 2**70, False, 3))
        self.assertEqual(sample.pass_(lambda_=7, from_=1), 7)

    def test_layouts(self):
        m = np.ones((3, 4), np.float32)
        sample.twice(m[1:, :2])
        sample.twice(m[:1, 3:].T)
        assert_array_equal(m, [[1, 1, 1, 2], [2, 2, 1, 1], [2, 2, 1, 1]])
        s = np.arange(6.0).reshape(2, 3)
        sample.exchange(s.T[::-2])
        assert_array_equal(s, [[3, 1, 5], [3, 4, 5]])

    def test_lower_bounds(self):
        c = np.zeros((2, 2), order="F")
        sample.number(sample.offset(c, 1, -1))
        assert_array_equal(c, [[9, 10], [19, 20]])
        self.refused("c", "2 lower bounds, not 1", sample.number, sample.offset(c, 1))
        self.refused("c", "range", sample.number, sample.offset(c, 1, 2**63))
        self.refused("x", "offset = true", sample.dot, sample.offset(np.ones(1), 1), np.ones(1))

    def test_records_and_tiles(self):
        self.assertEqual(sample.Particle, np.dtype([("kind", "i1"), ("x", "f8", 2), ("class", "i4")], align=True))
        ps = np.zeros(2, sample.Particle)
        sample.drift(ps, (0, [0, 1.5], 1))
        sample.drift(ps, {"kind": 0, "x": np.ones(2), "class_": 1})
        first = sample.drift(ps, ps[1])
        self.assertEqual((first["x"][1], first["class"], ps[1]["class"]), (5, 4, 4))
        assert_array_equal(sample.corner([[1, 2], [3, 4]]), [[0, 0], [2, 0]])
        packed = np.zeros(2, [("kind", "i1"), ("x", "f8", 2), ("class", "i4")])
        self.refused("ps", "expected elements of", sample.drift, packed, ps[0])
        self.refused("by", "range of int8", sample.drift, ps, (300, [0, 0], 0))
        self.refused("by", "2 items, not 3", sample.drift, ps, (0, [0, 0, 0], 0))

    def test_arrays_of_arrays(self):
        rows = [np.zeros(1), np.zeros(0), np.zeros(2)]
        sample.count_up(rows)
        sample.count_up([])
        assert_array_equal(np.concatenate(rows), [0, 2, 3])
        self.refused("r", "float32", sample.count_up, [np.zeros(1), np.zeros(1, np.float32)])

    def test_bundles_need_only_what_is_used(self):
        energy, rho, nodes = np.zeros(2), read_only(np.ones(2)), np.array([1, 2], np.int32)
        sample.heat_up({"rho": rho, "energy": energy, "lambda": 2, "mesh": SimpleNamespace(nodes=nodes)})
        sample.heat_up(SimpleNamespace(rho=rho, energy=energy, lambda_=1, mesh={"nodes": nodes}))
        assert_array_equal(energy, [3, 6])
        self.refused("g.energy", "read-only", sample.heat_up, {"rho": rho, "energy": rho})
        self.refused("g.mesh.nodes", "has no", sample.heat_up, {"rho": rho, "energy": energy, "mesh": {}})

    def test_no_array_is_converted(self):
        y, misaligned = np.ones(2), np.zeros(17, np.uint8)[1:].view(np.float64)
        for wrong, reason in [
            (np.arange(2), "float64, not int64"),
            (np.ones(2, ">f8"), "not >f8"),
            (np.ones(2, "M8[s]"), ""),
            (np.ones((2, 1)), "rank 1, not 2"),
            (np.ones(4)[::2], "stride"),
            (np.ones(2, "f8,i4")["f0"], "strides"),
            (misaligned, "aligned"),
            ([1.0, 2.0], "not list"),
            (None, "not NoneType"),
            (Tensor(np.ones(2, np.float32)), "float32"),
        ]:
            self.refused("x", reason, sample.axpy, y, wrong, 1)
        self.refused("y", "read-only", sample.axpy, read_only(np.ones(2)), y, 1)
        self.refused("y", "read-?only", sample.axpy, Tensor(read_only(np.ones(2))), y, 1)
        self.refused("c", "left layout", sample.number, np.ones((2, 2)))
        self.refused("s", "fixes it at 2", sample.exchange, np.ones((2, 3)))
        assert_array_equal(y, [1, 1])

    def test_numbers_must_fit(self):
        good = {"a": 0, "b": 0, "c": 0, "d": False, "z": 0}
        for name, wrongs in {
            "a": [128, -129, 1.0, "1", 10**5000],
            "b": [-1, 2**64],
            "c": [1e39, 10**400, 1j, None, np.ones(1)],
            "d": [1],
            "z": [1e39j, "1"],
        }.items():
            for wrong in wrongs:
                self.refused(name, "", sample.echo, **{**good, name: wrong})

    def test_wrong_lists_of_arguments(self):
        x = np.ones(1)
        self.refused("y", "", sample.dot, x)
        self.refused("x", "", sample.dot, x, x, x=x)
        self.refused("z", "", sample.dot, x, x, z=1)
        self.assertRaisesRegex(TypeError, "2 positional arguments, not 3", sample.dot, x, x, 0)

    def test_a_status_is_an_error(self):
        y = np.ones(4)
        with self.assertRaisesRegex(sample.Error, "^axpy: ") as raised:
            sample.axpy(y, y[:2].copy(), 1)
        self.assertEqual(pickle.loads(pickle.dumps(raised.exception)).status, "HD_ERR_BOUNDS")
        with self.assertRaises(sample.Error) as raised:
            sample.axpy(y[1:], y[:3], 1)
        self.assertEqual(raised.exception.status, "HD_ERR_OVERLAP")

    def test_calls_keep_no_reference(self):
        y = np.ones(2)
        tensor = Tensor(y)
        before = sys.getrefcount(y)
        sample.axpy(y, tensor, 1)
        sample.count_up([y])
        self.refused("a", "", sample.axpy, sample.offset(y, 0), tensor, None)
        self.refused("m", "", sample.twice, tensor)
        self.assertEqual(sys.getrefcount(y), before)

    def test_other_threads_run_during_a_call(self):
        order = []
        worker = threading.Thread(target=lambda: order.append(sample.spin(50_000_000)))
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)  # so that only the call can hand the lock back
        worker.start()
        order.append("main")
        worker.join()
        self.assertEqual(order, ["main", 2.0])

    def test_what_the_package_says_of_itself(self):
        self.assertEqual(str(inspect.signature(sample.dot)), "(x, y, *, total=0)")
        self.assertEqual(str(inspect.signature(sample.drift)), "(ps, by, *, first=Ellipsis)")
        self.assertEqual(sample.axpy.__doc__, 'Adds a * x to y.\nIts """doc""" may hold */ or \\012 ??/ or é \\')
        self.assertIs(pickle.loads(pickle.dumps(sample.axpy)), sample.axpy)
        exported = (sample.CELLS, sample.GAMMA, sample.ON, sample.ALL_BITS, sample.ENDLESS)
        self.assertEqual(exported, (4, 1.4, True, 2**64 - 1, math.inf))


if __name__ == "__main__":
    unittest.main()
