"""Finds the modules of a package, so that a new estimator, task or check needs no wiring."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any


@cache
def discover(package: str, attribute: str) -> tuple[Any, ...]:
    """The value of `attribute` in each module of `package` that has one, in the order of the modules' names."""
    names = sorted(module.name for module in pkgutil.iter_modules(import_module(package).__path__))
    modules = [import_module(f"{package}.{name}") for name in names]
    return tuple(getattr(module, attribute) for module in modules if hasattr(module, attribute))
