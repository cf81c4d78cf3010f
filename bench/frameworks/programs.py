"""The programs of bench/specs/programs as functions on whole arrays, with the sizes of bench/suite/programs."""

import math
from functools import partial

from backends import Array, Backend, Run, State

# The extent and the number of steps of each program, at its small and its large size.
SIZES = {
    "borders": ((64, 1), (1024, 1)),
    "chain": ((1 << 16, 1), (1 << 25, 1)),
    "blur": ((256, 1), (8192, 1)),
    "energy": ((1 << 16, 1), (1 << 24, 1)),
    "water": ((256, 240), (4096, 24)),
    "cg": ((256, 200), (4096, 40)),
    "jacobi2": ((256, 240), (8192, 48)),
    "jacobi3": ((64, 96), (512, 24)),
    "wave": ((64, 96), (384, 24)),
}
GRAVITY, SPEED, DT, GOAL, LEAST = 9.81, 4.0, 0.05, 1e-30, 1e-3
EIGHTH_ORDER = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)


def inside(a: Array, width: int, axis: int = 0, by: int = 0) -> Array:
    """The interior of an array, moved along one axis."""
    moves = [by * (d == axis) for d in range(a.ndim)]
    return a[tuple(slice(width + moves[d], n - width + moves[d]) for d, n in enumerate(a.shape))]


def ring(a: Array, width: int, reach: int) -> Array:
    return sum(inside(a, width, axis, by) for axis in range(a.ndim) for by in (-reach, reach))


def borders(on: Backend, *fields: Array) -> State:
    def mirrored(f: Array) -> Array:
        sides = (slice(0, 2), slice(2, 4)), (slice(-2, None), slice(-4, -2))
        for to, at in sides:
            f = on.update(f, (to, slice(2, -2)), on.xp.flip(f[at, 2:-2], (0,)))
        for to, at in sides:
            f = on.update(f, (slice(None), to), on.xp.flip(f[:, at], (1,)))
        return f

    return tuple(mirrored(f) for f in fields)


def chain(on: Backend, x: Array, y: Array) -> State:
    z = 2.5 * x + y
    w = z * z / (1 + abs(x))
    mean = w.mean()
    o = (w - mean) / on.xp.sqrt(((w - mean) ** 2).mean() + 1e-9)
    return o, abs(o).max()


def blur(a: Array) -> State:
    t = (a[:, :-2] + a[:, 1:-1] + a[:, 2:]) * (1 / 3)
    return ((t[:-2] + t[1:-1] + t[2:]) * (1 / 3),)


def energy(on: Backend, e: Array, p: Array, q: Array, rho: Array, dv: Array, heat: Array) -> State:
    def shock(p: Array) -> Array:
        return on.xp.where(dv < 0, rho * dv * (2 * dv - 0.25 * on.xp.sqrt(1.4 * p / rho)), 0)

    p_half = 0.4 * rho * (e + 0.5 * (heat - dv * (p + q))).clip(min=LEAST)
    e = (e + heat - dv * (p_half + shock(p_half))).clip(min=LEAST)
    p = 0.4 * rho * e
    return e, p, shock(p)


def face(hl: Array, hr: Array, pl: Array, pr: Array, ql: Array, qr: Array) -> State:
    ul, ur = pl / hl, pr / hr
    return (
        0.5 * (pl + pr - SPEED * (hr - hl)),
        0.5 * (pl * ul + pr * ur + 0.5 * GRAVITY * (hl * hl + hr * hr) - SPEED * (pr - pl)),
        0.5 * (ql * ul + qr * ur - SPEED * (qr - ql)),
    )


def water(on: Backend, h: Array, p: Array, q: Array) -> State:
    fh, fp, fq = face(h[:-1, 1:-1], h[1:, 1:-1], p[:-1, 1:-1], p[1:, 1:-1], q[:-1, 1:-1], q[1:, 1:-1])
    gh, gq, gp = face(h[1:-1, :-1], h[1:-1, 1:], q[1:-1, :-1], q[1:-1, 1:], p[1:-1, :-1], p[1:-1, 1:])
    fluxes = (h, fh, gh), (p, fp, gp), (q, fq, gq)
    return tuple(a - DT * on.pad(f[1:] - f[:-1] + g[:, 1:] - g[:, :-1]) for a, f, g in fluxes)


def cg(on: Backend, x: Array, r: Array, p: Array, rr: Array) -> State:
    product = on.pad(4 * inside(p, 1) - ring(p, 1, 1))
    alpha = rr / (p * product).sum()
    r = r - alpha * product
    after = (r * r).sum()
    return x + alpha * p, r, r + after / rr * p, after


def jacobi(on: Backend, u: Array) -> State:
    weight = 0.2 if u.ndim == 2 else 0.14
    return (on.put(u, (slice(1, -1),) * u.ndim, weight * (inside(u, 1) + ring(u, 1, 1))),)


def wave(on: Backend, u: Array, v: Array, c: Array) -> State:
    laplacian = 3 * EIGHTH_ORDER[0] * inside(u, 4) + sum(EIGHTH_ORDER[r] * ring(u, 4, r) for r in range(1, 5))
    return on.put(v, (slice(4, -4),) * 3, 2 * inside(u, 4) - inside(v, 4) + inside(c, 4) * laplacian), u, c


def versions(on: Backend, name: str, n: int, steps: int) -> list[Run]:
    """The ways in which a framework can run a whole program."""

    def fields(shape: tuple[int, ...], *ranges: tuple[float, float], dtype: str = "float64") -> State:
        count = on.count(math.prod(shape)).reshape(shape)
        noises = (on.cast(count * (7919 + 100 * k) % 10007, dtype) / 10007 for k in range(len(ranges)))
        return tuple(low + (high - low) * noise for (low, high), noise in zip(ranges, noises, strict=True))

    unit = (0, 1)
    match name:
        case "borders":
            return on.in_place(partial(borders, on), fields((n, n), *[unit] * 30))
        case "chain":
            return on.once(partial(chain, on), fields((n,), unit, unit))
        case "blur":
            return on.once(blur, fields((n + 2, n + 2), unit, dtype="float32"))
        case "energy":
            start = fields((n,), (1, 2), (0.4, 0.8), (0, 0.01), (1, 2), (-0.005, 0.005), (0, 0.01))
            return on.once(partial(energy, on), start)
        case "water":
            return on.repeated(partial(water, on), fields((n, n), (1, 1.1), (0, 0), (0, 0)), steps, None)
        case "cg":
            b = on.pad(fields((n - 2, n - 2), unit)[0])
            return on.repeated(partial(cg, on), (0 * b, b, b + 0, (b * b).sum()), steps, lambda state: state[3] > GOAL)
        case "wave":
            start = fields((n, n, n), (-0.5, 0.5), (-0.5, 0.5), (0.05, 0.09), dtype="float32")
            return on.repeated(partial(wave, on), start, steps, None)
        case _:
            return on.repeated(partial(jacobi, on), fields((n,) * int(name[-1]), unit), steps, None)
