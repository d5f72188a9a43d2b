"""How much a match on an attribute says about two items, judged from the catalog alone."""

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, pair_codes, ratio, row_ids, totals
from app.engine.content.features import Vocabulary

# A value that at most one item in this many has counts in full.
RARE = 1000
# Two texts share a word by chance more often than two items share a label.
TEXT_SHARE = 0.75
# An attribute in which no two items agree keeps this much, since a later item may agree with one of them.
LEAST_SHARE = 0.05


def attribute_shares(vocabulary: Vocabulary, matrix: Sparse, df: Floats) -> Floats:
    """For each block, a factor from 0 to 1 on its part of the product of two items.

    `matrix` is items × features as the vocabulary encodes them, and `df` counts the items that have each feature.
    A code, which no other item has, counts for little, and texts that repeat each other count as one.
    """
    blocks = vocabulary.blocks
    block = vocabulary.by_feature(np.arange(len(blocks)))[matrix.indices]
    entries = totals(block, None, len(blocks))
    matchable = ratio(totals(block, df[matrix.indices] > 1, len(blocks)), entries, 1)
    is_text = np.array([each.type == "text" for each in blocks], bool)
    is_label = np.array([each.type in ("category", "tags") for each in blocks], bool)
    shares = np.where(is_text | is_label, matchable.clip(min=LEAST_SHARE), 1) * np.where(is_text, TEXT_SHARE, 1)
    if is_text.sum() > 1:
        in_text = is_text[block]
        copies = _copies(vocabulary, row_ids(matrix.indptr)[in_text], matrix.indices[in_text])
        shares *= np.where(is_text, ratio(totals(block[in_text], 1 / copies, len(blocks)), entries, 1), 1)
    return shares


def _copies(vocabulary: Vocabulary, items: Ints, features: Ints) -> Ints:
    """For each pair of an item and a word's feature, how many of the item's texts hold that word."""
    ids: dict[str, int] = {}
    words = [[ids.setdefault(t, len(ids)) for t in block.terms] or [0] * block.width for block in vocabulary.blocks]
    pairs = pair_codes(items, np.concatenate(words).astype(np.int64)[features])
    _, pair, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    return counts[pair]


def surprise(df: Floats, items: int) -> Floats:
    """For each feature, ln(items / df) as a share of that of a rare feature."""
    return ratio(np.log(max(items, 1) / df.clip(min=1)), np.log(min(max(items, 1), RARE)), 0)
