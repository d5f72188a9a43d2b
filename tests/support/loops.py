"""The measures as plain loops over their definitions, to check the fast paths against. None is undefined."""

import math


def _cosine(x, y):
    norms = math.sqrt(sum(a * a for a in x) * sum(b * b for b in y))
    return sum(a * b for a, b in zip(x, y, strict=True)) / norms if norms > 1e-9 else None


def _centered(x):
    return [a - sum(x) / len(x) for a in x]


def compare(name, x, y, gaps=True):
    """With `gaps`, NaN is a missing rating. Without, the vectors are attributes, where 0 is absent."""
    has = (lambda a: not math.isnan(a)) if gaps else (lambda a: a != 0)
    both = sum(has(a) and has(b) for a, b in zip(x, y, strict=True))
    sizes = sum(map(has, x)) + sum(map(has, y))
    compared = [(a, b) for a, b in zip(x, y, strict=True) if not gaps or (has(a) and has(b))]
    differences = [abs(a - b) for a, b in compared]
    match name:
        case "dot":
            return sum(a * b for a, b in compared)
        case "cosine":
            return _cosine([a if has(a) else 0 for a in x], [b if has(b) else 0 for b in y])
        case "jaccard":
            return both / (sizes - both) if sizes else None
        case "dice":
            return 2 * both / sizes if sizes else None
    if not compared:
        return None
    return {
        "pearson": lambda: _cosine(_centered([a for a, _ in compared]), _centered([b for _, b in compared])),
        "euclidean": lambda: math.sqrt(sum(d * d for d in differences)),
        "manhattan": lambda: sum(differences),
        "chebyshev": lambda: max(differences),
        "hamming": lambda: sum(d > 0 for d in differences),
    }[name]()
