"""Likewise: a self-hosted recommendation service."""

from pathlib import Path

# Installed, `app.migrations` and `app.data` are inside this package. In a checkout they lie beside it.
if (Path(__file__).parents[1] / "migrations/env.py").exists() and not (Path(__file__).parent / "migrations").exists():
    __path__.append(str(Path(__file__).parents[1]))
