"""JAX and torch.compile behind one face, each used as its manual advises for speed."""

import importlib
from collections.abc import Callable
from typing import Any

Array = Any
State = tuple[Array, ...]
Step = Callable[..., State]
Run = Callable[[], State]


class Jax:
    name = "JAX"

    def __init__(self) -> None:
        self.jax: Any = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.xp: Any = self.jax.numpy

    def count(self, size: int) -> Array:
        return self.xp.arange(size)

    def cast(self, a: Array, dtype: str) -> Array:
        return a.astype(dtype)

    def pad(self, a: Array) -> Array:
        return self.xp.pad(a, 1)

    def put(self, a: Array, where: tuple[slice, ...], value: Array) -> Array:
        return a.at[where].set(value)

    update = put

    def wait(self, state: State) -> None:
        self.jax.block_until_ready(state)

    def once(self, step: Step, start: State) -> list[Run]:
        compiled = self.jax.jit(step)
        return [lambda: compiled(*start)]

    def in_place(self, step: Step, start: State) -> list[Run]:
        compiled, held = self.jax.jit(lambda state: step(*state), donate_argnums=0), [start]

        def run() -> State:
            held[0] = compiled(held[0])
            return held[0]

        return [run]

    def repeated(self, step: Step, start: State, steps: int, going: Callable[[State], Array] | None) -> list[Run]:
        lax = self.jax.lax

        def loop(state: State) -> Array:
            if not going:
                return lax.fori_loop(0, steps, lambda _, now: step(*now), state, unroll=2)
            return lax.while_loop(
                lambda s: (s[0] < steps) & going(s[1]), lambda s: (s[0] + 1, step(*s[1])), (0, state)
            )[1]

        compiled = self.jax.jit(loop)
        return [lambda: compiled(start)]


class Torch:
    name = "torch.compile"

    def __init__(self) -> None:
        self.xp: Any = importlib.import_module("torch")
        self.xp.set_grad_enabled(False)

    def count(self, size: int) -> Array:
        return self.xp.arange(size, device="cuda")

    def cast(self, a: Array, dtype: str) -> Array:
        return a.to(getattr(self.xp, dtype))

    def pad(self, a: Array) -> Array:
        return self.xp.nn.functional.pad(a, (1, 1) * a.ndim)

    def put(self, a: Array, where: tuple[slice, ...], value: Array) -> Array:
        return self.update(a.clone(), where, value)

    def update(self, a: Array, where: tuple[slice, ...], value: Array) -> Array:
        a[where] = value
        return a

    def wait(self, state: State) -> None:
        self.xp.cuda.synchronize()

    def graphed(self, run: Run) -> Run:
        """A whole run as one CUDA graph, which spares it Python's cost for each launch."""
        run()
        graph = self.xp.cuda.CUDAGraph()
        with self.xp.cuda.graph(graph):
            result = run()

        def replay() -> State:
            graph.replay()
            return result

        return replay

    def once(self, step: Step, start: State) -> list[Run]:
        return self.repeated(step, start, 1, None)

    in_place = once

    def repeated(self, step: Step, start: State, steps: int, going: Callable[[State], Array] | None) -> list[Run]:
        self.xp.compiler.reset()
        compiled = self.xp.compile(step, dynamic=False, fullgraph=True)

        def loop(test: Callable[[State], Array] | None) -> State:
            state = start
            for _ in range(steps):
                if test and not test(state):
                    break
                state = compiled(*state)
            return state

        # A graph cannot test for convergence, so there it has less to do than Heddle.
        return [lambda: loop(going), self.graphed(lambda: loop(None))]


Backend = Jax | Torch
