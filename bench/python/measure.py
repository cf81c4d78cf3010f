"""The time of a call from Python with three small arrays, beside NumPy's own ufunc. It fails above the goal."""

import sys
import timeit

import calls
import numpy

GOAL_SECONDS = 2e-6
CALLS, ROUNDS = 400, 200

a, b, c = numpy.arange(8.0), numpy.ones(8), numpy.zeros(8)
calls.add(c, a, b)
assert (c == a + b).all()

names = {"a": a, "b": b, "c": c, "add": calls.add, "ufunc": numpy.add}
timers = {
    "Heddle": timeit.Timer("add(c, a, b)", globals=names),
    "Heddle, by keyword": timeit.Timer("add(c=c, a=a, b=b)", globals=names),
    "NumPy": timeit.Timer("ufunc(a, b, out=c)", globals=names),
}
# The rounds alternate, so that a change of clock or load meets every row alike.
rounds = [{row: timer.timeit(CALLS) / CALLS for row, timer in timers.items()} for _ in range(ROUNDS)]
medians = {row: sorted(times[row] for times in rounds)[ROUNDS // 2] for row in timers}
for row, seconds in medians.items():
    print(f"{row:20}{seconds * 1e6:6.2f} us a call (median; best {min(times[row] for times in rounds) * 1e6:.2f})")
sys.exit(medians["Heddle"] > GOAL_SECONDS)
