"""What every package of Heddle kernels shares: its Error, offset(), and the less common kinds of argument.

The extension module calls the functions here, and puts the argument's name before the message of a TypeError.
"""

import ast
import functools
import keyword
import numbers
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, Protocol, TypeAlias, TypeVar

import numpy
from numpy.lib.format import descr_to_dtype
from numpy.typing import ArrayLike, NDArray


class Error(Exception):
    """A kernel has failed. `status` is the name of its status, such as "HD_ERR_BOUNDS"."""

    __module__ = __name__.partition(".")[0]
    status: str


def raise_error(status: str, message: bytes) -> NoReturn:
    error = Error(message.decode(errors="replace"))
    error.status = status
    raise error


def _type_name(value: object) -> str:
    return type(value).__name__


# ---- Arrays ----


class Tensor(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


class Offset(NamedTuple):
    """An array with lower bounds, as offset() gives it."""

    array: Any
    heddle_bounds: tuple[int, ...]


Element = TypeVar("Element", bound=numpy.generic)
Array: TypeAlias = NDArray[Element] | Tensor | Offset
Arrays: TypeAlias = Sequence[Any] | NDArray[numpy.object_] | Offset
Tile: TypeAlias = NDArray[Element]
TileLike: TypeAlias = ArrayLike


def offset(array: Array[Any] | Arrays, *lower_bounds: int) -> Offset:
    """The same array for a kernel, with indices that start at these bounds, one for each dimension."""
    if isinstance(array, Offset):
        array = array.array
    return Offset(array, tuple(operator.index(bound) for bound in lower_bounds))


def split_offset(value: Offset, rank: int) -> tuple[object, tuple[int, ...]]:
    bounds = value.heddle_bounds
    if len(bounds) != rank:
        raise TypeError(f"expected {rank} lower bounds, not {len(bounds)}")
    return value.array, tuple(_integer(bound, numpy.dtype("i8")) for bound in bounds)


@functools.cache
def dtype(descr: str) -> numpy.dtype[Any]:
    return descr_to_dtype(ast.literal_eval(descr)) if descr[0] in "[(" else numpy.dtype(descr)


def check_elements(array: Any, descr: str) -> None:
    expected = dtype(descr)
    found = array.dtype if hasattr(array, "dtype") else f"the format '{memoryview(array).format}'"
    if not isinstance(found, numpy.dtype) or found != expected:
        raise TypeError(f"expected elements of {expected}, not {found}")


def inner_arrays(value: object, rank: int, first_fastest: bool) -> tuple[tuple[int, ...], list[object]]:
    """The extents of nested lists of arrays, and those arrays in memory order."""
    extents: list[int] = []
    items = [value]
    for _ in range(rank):
        rows = [_sequence(item) for item in items]
        extents.append(len(rows[0]) if rows else 0)
        if any(len(row) != extents[-1] for row in rows):
            raise TypeError("its lists of arrays differ in length")
        items = [item for row in rows for item in row]
    order = numpy.arange(len(items)).reshape(extents).ravel("F" if first_fastest else "C")
    return tuple(extents), [items[position] for position in order]


_HOST = -1
_DLPACK_HOSTS = (1, 3)  # the CPU's memory, and CUDA's pinned memory
_DLPACK_GPUS = (2, 13)  # CUDA's own, and its managed memory


def device_of(tensor: Any) -> int:
    """The ordinal of the GPU that holds a tensor, or -1 for the host."""
    if not hasattr(tensor, "__dlpack__"):
        raise TypeError(f"expected an array, not {_type_name(tensor)}")
    if not hasattr(tensor, "__dlpack_device__"):
        return _HOST
    try:
        kind, ordinal = tensor.__dlpack_device__()
    except (BufferError, RuntimeError, ValueError) as refusal:
        raise TypeError(refusal) from None
    if kind in _DLPACK_HOSTS:
        return _HOST
    if kind in _DLPACK_GPUS:
        return int(ordinal)
    raise TypeError(f"it is on DLPack's device type {int(kind)}, which is neither the host nor CUDA")


def export(tensor: Any, stream: int, written: bool) -> object:
    """A tensor's capsule. Its producer makes `stream`, if there is one, wait for the work that it has queued."""
    # JAX's arrays are immutable, but its capsules do not say so.
    if written and type(tensor).__module__.partition(".")[0] in ("jax", "jaxlib"):
        raise TypeError("it is read-only, but the kernel writes it")
    options = {"stream": stream} if stream else {}
    try:
        try:
            return tensor.__dlpack__(**options, max_version=(1, 0), copy=False)
        except TypeError:  # a producer from before DLPack 1
            return tensor.__dlpack__(**options)
    except (BufferError, RuntimeError, ValueError) as refusal:
        raise TypeError(refusal) from None


# ---- Bundles and values ----


def member(owner: object, name: str) -> object:
    """An item of a dict, or an attribute. A name that is one of Python's keywords may have a trailing _."""
    for spelling in (name, name + "_") if keyword.iskeyword(name) else (name,):
        if isinstance(owner, Mapping):
            if spelling in owner:
                return owner[spelling]
        elif hasattr(owner, spelling):
            return getattr(owner, spelling)
    raise TypeError(f"the {_type_name(owner)} has no '{name}'")


def _sequence(value: object) -> Sequence[object]:
    if isinstance(value, list | tuple) or isinstance(value, numpy.ndarray) and value.ndim > 0:
        return list(value)
    raise TypeError(f"expected a list, not {_type_name(value)}")


def _integer(value: object, wanted: numpy.dtype[Any]) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"expected an int, not {_type_name(value)}")
    limits = numpy.iinfo(wanted)
    if not limits.min <= int(value) <= limits.max:
        raise TypeError(f"the number is outside the range of {wanted}, {limits.min} to {limits.max}")
    return int(value)


def _store_number(target: NDArray[Any], value: Any) -> None:
    kind = target.dtype.kind
    if kind in "iu":
        value = _integer(value, target.dtype)
    elif kind == "b" and not isinstance(value, bool | numpy.bool_):
        raise TypeError(f"expected a bool, not {_type_name(value)}")
    elif kind == "f" and not isinstance(value, numbers.Real):
        raise TypeError(f"expected a float, not {_type_name(value)}")
    elif kind == "c" and not isinstance(value, numbers.Complex):
        raise TypeError(f"expected a complex, not {_type_name(value)}")
    try:
        with numpy.errstate(all="ignore", over="raise"):
            target[...] = value
    except (FloatingPointError, OverflowError):
        raise TypeError(f"the number is outside the range of {target.dtype}") from None


def _parts(value: object, count: int) -> Sequence[object]:
    parts = _sequence(value)
    if len(parts) != count:
        raise TypeError(f"expected {count} items, not {len(parts)}")
    return parts


def _fields(value: object, names: tuple[str, ...]) -> Sequence[object]:
    if isinstance(value, numpy.void | numpy.ndarray) and value.shape == () and value.dtype.names:
        value = {name: value[name][()] for name in value.dtype.names}
    if type(value) in (tuple, list):
        return _parts(value, len(names))
    return [member(value, name) for name in names]


def _store(target: NDArray[Any], value: object) -> None:
    if target.ndim > 0:
        for position, part in enumerate(_parts(value, len(target))):
            _store(target[position, ...], part)
    elif target.dtype.names:
        for name, field in zip(target.dtype.names, _fields(value, target.dtype.names), strict=True):
            _store(target[name], field)
    else:
        _store_number(target, value)


def pack(value: object, descr: str, transposed: bool) -> bytes:
    """The bytes of a scalar, a record or a tile, once each of its numbers is known to fit."""
    if isinstance(value, numpy.generic) and value.dtype == dtype(descr):
        return value.tobytes()
    target = numpy.zeros((), dtype(descr))
    _store(target, value)
    return target.tobytes("F" if transposed else "C")


def unpack(memory: bytes, descr: str, transposed: bool) -> object:
    wanted = dtype(descr)
    elements = numpy.frombuffer(bytearray(memory), wanted.base)
    return elements.reshape(wanted.shape, order="F" if transposed else "C")[()]
