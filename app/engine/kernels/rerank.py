"""The inner loops of diversity and exploration."""

from typing import Any

import numpy as np

from app.engine.kernels import Bools, F64s, F64Table, I32s, I64s, Kernel, OutF64s, OutF64Table, OutI32s, OutI64s, helper


@Kernel
def count_entries(indptr: I32s, rows: I64s) -> int:
    count = 0
    for row in rows:
        count += indptr[row + 1] - indptr[row]
    return count


@Kernel
def sparse_cosines(
    indptr: I32s,
    indices: I32s,
    data: F64s,
    squares: F64s,
    these: I64s,
    those: I64s,
    heads: OutI32s,
    links: OutI32s,
    cosines: OutF64Table,
) -> None:
    """Fills a table of zeros with the cosines between rows of a sparse matrix, with 0 for a negative one.

    The entries of `those` go into a hash table by feature, so the work does not grow with the matrix. `heads` is zeros,
    and its length a power of two. `links` has room for three numbers for each such entry, and three more.
    """
    mask, free = len(heads) - 1, 3
    for column in range(len(those)):
        for entry in range(indptr[those[column]], indptr[those[column] + 1]):
            bucket = indices[entry] & mask
            links[free], links[free + 1], links[free + 2] = heads[bucket], entry, column
            heads[bucket], free = free, free + 3
    for row in range(len(these)):
        for entry in range(indptr[these[row]], indptr[these[row] + 1]):
            feature, value = indices[entry], data[entry]
            link = heads[feature & mask]
            while link:
                if indices[links[link + 1]] == feature:
                    cosines[row, links[link + 2]] += value * data[links[link + 1]]
                link = links[link]
        for column in range(len(those)):
            product = cosines[row, column]
            cosines[row, column] = product / np.sqrt(squares[these[row]] * squares[those[column]]) if product > 0 else 0


@Kernel
def best_marginal(pool: I64s, merit: F64s, penalties: OutF64s, latest: F64s, eligible: Bools) -> int:
    """Raises each penalty to `latest`. Returns the place of the best merit less penalty that is eligible, or −1."""
    best, highest = -1, -np.inf
    for place in range(len(pool)):
        penalties[place] = max(penalties[place], latest[place])
        if eligible[pool[place]] and (best < 0 or merit[place] - penalties[place] > highest):
            best, highest = place, merit[place] - penalties[place]
    return best


@Kernel
def walk_ring(ring: I64s, keys: F64s, key: float, eligible: Bools, found: OutI64s, shares: OutF64s) -> int:
    """Fills `found` with the eligible items from `key` on, going round. Returns how many there were.

    Each one's share is the part of the ring that was walked, which is about its chance of being found.
    """
    start, count, steps = np.searchsorted(keys, key), 0, 0
    while steps < len(ring) and count < len(found):
        item = ring[start + steps - (len(ring) if start + steps >= len(ring) else 0)]
        steps += 1
        if eligible[item]:
            found[count] = item
            count += 1
    for place in range(count):
        shares[place] = steps / len(ring)
    return count


@helper
def mixed(value: Any) -> Any:
    """The SplitMix64 hash of an unsigned 64-bit number."""
    value += np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@helper
def gamma_quantile(shape: Any, z: Any) -> Any:
    """The value of a gamma distribution with scale 1 at the normal deviate z, by Wilson and Hilferty's formula."""
    return shape * (1 - 1 / (9 * shape) + z / (3 * np.sqrt(shape))) ** 3


@Kernel
def thompson_draws(
    seed: int, items: I64s, shapes: F64s, scales: F64s, bars: F64s, weights: F64s, highest: float, draws: OutF64Table
) -> None:
    """Rounds × items: a draw from each item's gamma distribution times its weight, or 0 if it is under its bar.

    Its quantile depends only on the seed, the item and the round. Against the bar, it is cut at the deviate `highest`.
    """
    for place in range(len(items)):
        key, shape, scale = (
            mixed(mixed(np.uint64(seed)) ^ np.uint64(items[place])),
            shapes[items[place]],
            scales[items[place]],
        )
        can_pass = gamma_quantile(shape, highest) * scale > bars[place]
        for round_ in range(len(draws)):
            # The sum of four uniform numbers is close to normal.
            bits, total = mixed(key + np.uint64(round_)), 0.0
            for shift in range(0, 64, 16):
                total += (bits >> np.uint64(shift)) & np.uint64(0xFFFF)
            draw = gamma_quantile(shape, (total / 0xFFFF - 2) * np.sqrt(3.0)) * scale
            draws[round_, place] = draw * weights[place] if can_pass and draw > bars[place] else 0


@helper
def chance_above(shape: float, value: float) -> float:
    """The probability that a draw of `thompson_draws` with scale 1 is over this value."""
    z = ((value / shape) ** (1 / 3) - 1 + 1 / (9 * shape)) * 3 * np.sqrt(shape)
    # The distribution function of a sum of four uniform numbers, which is symmetric about 2.
    x = max(2 - abs(z) / np.sqrt(3.0), 0.0)
    tail: float = (x**4 - 4 * max(x - 1, 0.0) ** 4) / 24
    return tail if z > 0 else 1 - tail


@Kernel
def chance_of_place(
    merits: F64Table,
    ladders: F64Table,
    precedence: F64Table,
    own: int,
    wanted: float,
    shape: float,
    scale: float,
    bar: float,
    weight: float,
) -> float:
    """The probability that candidate `own` gets one of `wanted` places, a number that is rounded at random.

    The tables are rounds × candidates, and `ladders` has each round's merits in rising order. Given the others' draws
    in a round, the chance of beating them is exact, so even a rare win is estimated well from a few rounds.
    """
    rounds, size = merits.shape
    total = 0.0
    for count in range(max(int(wanted), 1), int(wanted) + 2):
        for round_ in range(rounds):
            # The merit to beat is the `count`-th best of the others.
            place = size - count
            if place >= 0 and merits[round_, own] >= ladders[round_, place]:
                place -= 1
            lead = (ladders[round_, place] if place >= 0 else 0.0) - precedence[round_, own]
            if lead < 1:
                needed = max(bar, lead / (1 - lead) / weight)
                total += (1 - abs(count - wanted)) * chance_above(shape, needed / scale)
    return float(total / rounds)
