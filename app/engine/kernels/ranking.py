"""The best few of many scores."""

from typing import Any

import numpy as np

from app.engine.kernels import Bools, F32Table, Kernel, OutF32Table, OutI32Table, helper

BLOCK = 128


@Kernel
def best_of_rows(scores: F32Table, eligible: Bools, floor: float, items: OutI32Table, values: OutF32Table) -> None:
    """Writes each row's n best eligible items with scores from `floor` up, best first, and their scores.

    `scores` is rows × items; `items` and `values` are rows × n. Equal scores go by item, and spare places get −1.
    """
    width, n = scores.shape[1], items.shape[1]
    for row in range(len(scores)):
        count, threshold = 0, np.float32(floor)
        for start in range(0, width, BLOCK):
            block, reaching = range(np.uint64(start), np.uint64(min(start + BLOCK, width))), 0
            # This loop is vectorised, and rules out nearly every block.
            for item in block:
                reaching |= scores[row, item] >= threshold
            if not reaching:
                continue
            for item in block:
                score = scores[row, item]
                if score >= threshold and eligible[item] and (count < n or score > threshold):
                    place = min(count, n - 1)
                    while place and values[row, place - 1] < score:
                        items[row, place], values[row, place] = items[row, place - 1], values[row, place - 1]
                        place -= 1
                    items[row, place], values[row, place], count = item, score, min(count + 1, n)
                    if count == n:
                        threshold = values[row, n - 1]
        for place in range(count, n):
            items[row, place] = -1


@helper
def put_largest_first(keys: Any, ids: Any, count: int, k: int) -> None:
    """Quickselect: afterwards the k largest of the first `count` keys, with their ids, are in the first k places."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = keys[k], low, high
        while left <= right:
            while keys[left] > pivot:
                left += 1
            while keys[right] < pivot:
                right -= 1
            if left <= right:
                keys[left], keys[right], ids[left], ids[right] = keys[right], keys[left], ids[right], ids[left]
                left, right = left + 1, right - 1
        if right < k:
            low = left
        if k < left:
            high = right
