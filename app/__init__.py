"""Likewise: a self-hosted recommendation service."""

import warnings
from pathlib import Path

# On a processor without AVX2, Polars only warns, and the process is then killed. See `errors.unfit_processor`.
warnings.filterwarnings("error", "Missing required CPU features", RuntimeWarning)

# Installed, `app.migrations` and `app.data` are inside this package. In a checkout they lie beside it.
if (Path(__file__).parents[1] / "migrations/env.py").exists() and not (Path(__file__).parent / "migrations").exists():
    __path__.append(str(Path(__file__).parents[1]))
