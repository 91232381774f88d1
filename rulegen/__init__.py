"""Learn small, accurate IF-THEN rules from a table, edit them by hand, and run them."""

import pkgutil
import re
from importlib import import_module

# Names load on first use, so that deciding one record imports neither Polars nor Numba. They are
# listed once, in the stub that type checkers and editors read.
_STUB = (pkgutil.get_data(__name__, "__init__.pyi") or b"").decode()
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = sorted(_HOMES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("rulegen")
    if name not in _HOMES:
        raise AttributeError(f"module 'rulegen' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]
