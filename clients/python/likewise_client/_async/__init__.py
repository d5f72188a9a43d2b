"""The client, written once. `generate.py` makes `api.py`, and then all of `_sync` from this folder."""
