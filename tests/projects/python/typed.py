"""What mypy must make of the stub of sample.lua. In strict mode an `ignore` that is not needed is an error."""

from typing import assert_type

import numpy as np
import sample

x = np.ones(3)
sample.axpy(x, sample.offset(x, 0), a=2)
assert_type(sample.dot(x, x, total=1), float)
assert_type(sample.echo(1, 2, 3, True, 4j), tuple[int, int, float, bool, complex])
assert_type(sample.CELLS, int)
sample.dot(x, [1.0])  # type: ignore[arg-type]
sample.dot(x, x, 1)  # type: ignore[call-arg]
sample.pass_(1.5)  # type: ignore[arg-type]
