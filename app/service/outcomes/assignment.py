"""Which variant of an experiment a user gets. It follows from the ids alone, so every worker and replica agrees."""

from hashlib import blake2b
from itertools import accumulate
from typing import Any

from app.service.outcomes.memory import LogMemory
from app.store.datasets import Dataset

# What an interleaved list gives as its `variant`.
INTERLEAVED = "interleaved"


def variants_for(experiment: dict[str, Any], dataset: Dataset, user: str | None, memory: LogMemory) -> list[str]:
    """One variant, or the two that are interleaved. A request with no user gets the control."""
    names = list(experiment["variants"])
    if user is None:
        return names[:1]
    if experiment["design"] == "interleave":
        return names
    if kept := memory.kept_variant(dataset, experiment["id"], user):
        return [kept]
    draw = int.from_bytes(blake2b(f"{experiment['id']}\0{user}".encode(), digest_size=8).digest()) / 2**64
    bounds = accumulate(experiment["shares"][name] for name in names)
    return [next((name for name, bound in zip(names, bounds, strict=True) if draw < bound), names[-1])]
