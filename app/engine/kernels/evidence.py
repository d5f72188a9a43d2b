"""Each user's rows on an item as one strength of evidence."""

import numpy as np

from app.engine.kernels import F64s, I16s, I32s, I64s, Kernel, OutF64Table, OutI32s, OutI64s

# The columns of the scratch table, which has a row for each place in a history.
BEST, WORST, SUM, RATING, AGAINST = range(5)


@Kernel
def merge_rows(
    indptr: I64s,
    items: I32s,
    types: I16s,
    values: F64s,
    weights: F64s,
    decisive: float,
    last_place: OutI32s,
    scratch: OutF64Table,
    merged_indptr: OutI64s,
    sources: OutI64s,
    merged: OutF64Table,
) -> int:
    """For each user and item: its last row in `sources`, and in `merged` the strength of its events and any rating.

    Type 0 is a rating, and other types of weight 0 are ignored. An event of negative weight makes the strength the
    lowest such weight, unless a rating or an event of at least the `decisive` weight follows it. Otherwise the latest
    rating decides, and the strength is NaN. With no rating it is the largest weight w times a damped count of
    n = Σ weight × value / w: n up to 1, 1 + ln(n) / 4 above that, and −1 below 0.

    `last_place` has an entry for each item, and may hold anything. Returns the number of entries written.
    """
    count = 0
    for user in range(len(indptr) - 1):
        start, stop = indptr[user], indptr[user + 1]
        for row in range(start, stop):
            if types[row] == 0 or weights[types[row]] != 0:
                place = last_place[items[row]] = row - start
                scratch[place, BEST], scratch[place, WORST], scratch[place, SUM] = 1e-9, 0, 0
                scratch[place, RATING], scratch[place, AGAINST] = np.nan, 0
        for row in range(start, stop):
            weight = weights[types[row]]
            if types[row] != 0 and weight == 0:
                continue
            place = last_place[items[row]]
            if types[row] == 0:
                scratch[place, RATING], scratch[place, AGAINST] = values[row], 0
            elif weight < 0:
                scratch[place, WORST], scratch[place, AGAINST] = min(scratch[place, WORST], weight), 1
            else:
                scratch[place, BEST] = max(scratch[place, BEST], weight)
                scratch[place, SUM] += weight * values[row]
                if weight >= decisive:
                    scratch[place, AGAINST] = 0
            if place == row - start:
                best, times = scratch[place, BEST], scratch[place, SUM] / scratch[place, BEST]
                if scratch[place, AGAINST]:
                    strength = scratch[place, WORST]
                elif not np.isnan(scratch[place, RATING]):
                    strength = np.nan
                else:
                    strength = best * (-1 if times < 0 else times if times <= 1 else 1 + np.log(times) / 4)
                sources[count], merged[0, count] = row, strength
                if len(merged) > 1:
                    merged[1, count] = scratch[place, RATING]
                count += 1
        merged_indptr[user + 1] = count
    return count
