"""How every Numba kernel is compiled.

This is the only module that uses private parts of Numba, which is why pyproject.toml bounds its
version. They spare each command the import of Numba's compiler, and each kernel its reference
counting. Run tests/learner/test_bits.py before raising the bound.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


# Without Numba's runtime a kernel cannot allocate, and in return counts no references.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


@cache
def _edition(folder: Path) -> str:
    """A checksum of the kernels in the folder's layer, and of their tuples and constants."""
    if (folder.parents[1] / "__init__.py").exists():
        return _edition(folder.parent)
    sources = ((path.name, path.read_bytes()) for path in sorted(folder.rglob("*.py")))
    relevant = (
        text
        for name, text in sources
        if name == "tuning.py" or b"jit import" in text or b"NamedTuple" in text
    )
    return f"{zlib.crc32(b''.join(relevant)):08x}"


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own first imports the rest of its compiler, and SciPy, which takes longer than
        # learning does. Only a kernel that uses Numba's runtime would need that.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It gets all its arrays from the caller."""
    # Numba names a cache after the function, and notices no change in the other files that it
    # calls into. After an upgrade it would run old code, or fail to unpickle it.
    function.__qualname__ += f"_{_edition(Path(function.__code__.co_filename).parent)}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # there is nowhere to write a cache
        compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(Function, compiled)


def inner(function: Function, inlined: bool = True) -> Function:
    """Compile a function that only kernels call, which is quicker without Python's wrapper."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": inlined}
    return cast(Function, numba.njit(**options)(function))


def outlined(function: Function) -> Function:
    """As `inner`, for a large function with many callers, each of which would compile it again."""
    return inner(function, inlined=False)
