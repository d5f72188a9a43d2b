"""The `likewise` command."""

import gc

# Collections at the usual rate walk the libraries' objects again and again as they load.
gc.set_threshold(20_000)
