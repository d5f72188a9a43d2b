"""Has the kernels compiled ahead of their first use."""

from importlib import import_module
from pkgutil import iter_modules

from app.engine import kernels


def compile_kernels() -> None:
    for module in iter_modules(kernels.__path__, f"{kernels.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, kernels.Kernel):
                value.load()
