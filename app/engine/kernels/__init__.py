"""Loops that numba compiles.

Each is compiled on its first call, for the types in its annotations, and kept in numba's cache on disk. They allocate
nothing, check no bounds and release the GIL. They run on plain threads, as numba's `parallel` aborts when two
threads call in.

Importing numba is slow, so it waits for the first call. Kernels therefore name the instructions of `vectors.py` as
`kernels.vectors.NAME`, which is there by the time they are compiled.
"""

import re
import threading
import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Generic, ParamSpec, TypeVar, get_args, get_type_hints

if TYPE_CHECKING:
    from app.engine.kernels import vectors as vectors

P = ParamSpec("P")
T = TypeVar("T")

# Contiguous arrays: their element, their dimensions, and whether the kernel writes to them.
Bools = Annotated[Any, "boolean", 1, False]
I16s = Annotated[Any, "int16", 1, False]
I32s = Annotated[Any, "int32", 1, False]
I64s = Annotated[Any, "int64", 1, False]
F32s = Annotated[Any, "float32", 1, False]
F64s = Annotated[Any, "float64", 1, False]
I8Table = Annotated[Any, "int8", 2, False]
F32Table = Annotated[Any, "float32", 2, False]
F64Table = Annotated[Any, "float64", 2, False]
F32Cube = Annotated[Any, "float32", 3, False]
OutBools = Annotated[Any, "boolean", 1, True]
OutI32s = Annotated[Any, "int32", 1, True]
OutI64s = Annotated[Any, "int64", 1, True]
OutF32s = Annotated[Any, "float32", 1, True]
OutF64s = Annotated[Any, "float64", 1, True]
OutI32Table = Annotated[Any, "int32", 2, True]
OutF32Table = Annotated[Any, "float32", 2, True]
OutF32Cube = Annotated[Any, "float32", 3, True]
OutF64Table = Annotated[Any, "float64", 2, True]

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
REORDERED = {"reassoc", "contract", "arcp", "nsz"}
# `_nrt` is private to numba, whose version pyproject.toml therefore bounds. Turning it off removes the atomic
# reference counting around each array that a helper is given, and makes an allocation in a kernel a compile error.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_helpers: list[Callable[..., Any]] = []
_compiling = threading.Lock()


def _with_imports(module: str) -> bytes:
    """The source of a module of this package, and of those that it uses from here."""
    source = Path(__file__).with_name(f"{module}.py").read_bytes()
    used = sorted(set(re.findall(rb"kernels\.(\w+)", source)))
    return source + b"".join(_with_imports(name.decode()) for name in used)


def helper(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a plain function that kernels call. It is compiled with them."""
    _helpers.append(function)
    return function


class Kernel(Generic[P, T]):
    """A decorator for a function that is compiled on its first call, for the types in its annotations."""

    def __init__(self, function: Callable[P, T], fastmath: set[str] | bool = False) -> None:
        self._function, self._fastmath = function, fastmath
        self._compiled: Callable[P, T] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        return (self._compiled or self.load())(*args, **kwargs)

    def load(self) -> Callable[P, T]:
        if self._compiled:
            return self._compiled
        import numba
        from numba.extending import register_jitable

        import_module(f"{__name__}.vectors")

        def type_of(hint: Any) -> Any:
            if hint in (int, float):
                return numba.int64 if hint is int else numba.float64
            _, element, dimensions, written = get_args(hint)
            return numba.types.Array(getattr(numba, element), dimensions, "C", readonly=not written)

        with _compiling:
            while _helpers:
                # With no `fastmath` of its own, a helper takes that of its kernel.
                register_jitable(**_OPTIONS)(_helpers.pop())
            if self._compiled is None:
                hints = get_type_hints(self._function, include_extras=True)
                signature = tuple(type_of(hint) for name, hint in hints.items() if name != "return")
                options = {"nogil": True, "cache": True, "fastmath": self._fastmath, **_OPTIONS}
                # The cache notices a change in the kernel's own file only, so its name holds a digest of the others.
                sources = _with_imports(self._function.__module__.rpartition(".")[2]) + Path(__file__).read_bytes()
                self._function.__qualname__ = f"{self._function.__name__}_{zlib.crc32(sources):08x}"
                self._compiled = numba.njit(signature, **options)(self._function)
            return self._compiled


def reordered(function: Callable[P, T]) -> Kernel[P, T]:
    """Like `Kernel`, for a function whose floating-point sums may be reordered, and so vectorised."""
    return Kernel(function, REORDERED)
