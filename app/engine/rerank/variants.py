"""Turns the products that a model ranks into the variants that a list shows."""

import numpy as np

from app.engine.arrays import Floats, Ints, Mask
from app.engine.data.products import Products
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.reasons import Explanation
from app.engine.scoring import Candidates, Scorer

# Variants whose relevance differs by less than this match a search equally well. A longer name alone costs about that.
SAME_RELEVANCE = 0.02


class VariantScorer(Scorer):
    """Every variant has its product's score. Of the eligible ones, the user's own is shown, or else the commonest."""

    def __init__(self, scorer: Scorer, products: Products, query: Query) -> None:
        self._scorer, self._products, self._query = scorer, products, query

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        leads, scores = self._scorer.retrieve(k, self._products.with_any(eligible))
        variants, places = self._products.variants(leads)
        is_own = variants == np.array([self._query.variants.get(lead, -1) for lead in leads.tolist()], int)[places]
        order = np.lexsort((-self._products.rows[variants], ~is_own, ~eligible[variants], places))
        return Candidates(variants[order[np.searchsorted(places, np.arange(len(leads)))]], scores)

    def score(self, items: Ints) -> Floats:
        leads, places = np.unique(self._products.leads[items], return_inverse=True)
        return np.asarray(self._scorer.score(leads)[places])

    def explain(self, items: Ints) -> list[Explanation]:
        leads, places = np.unique(self._products.leads[items], return_inverse=True)
        explanations = [self._in_own_variants(each) for each in self._scorer.explain(leads)]
        return [explanations[place] for place in places.tolist()]

    def _in_own_variants(self, explanation: Explanation) -> Explanation:
        own = self._query.own_variants
        return [
            terms._replace(ids=own(np.array(terms.ids))) if terms.kind == "item" else terms for terms in explanation
        ]


def in_variants(scorer: Scorer, query: Query, state: DatasetState) -> Scorer:
    """A model's scorer, as one of the catalog's own items."""
    return VariantScorer(scorer, state.products, query) if state.products else scorer


def best_variants(products: Products, query: Query, matches: Candidates) -> Candidates:
    """One of each product's matches, best first: of the most relevant, the user's own, or else the commonest."""
    items, relevance = matches
    leads = products.leads[items]

    def is_near_best(values: Floats, margin: float = 0) -> Mask:
        best = np.full(len(products.leads), -np.inf)
        np.maximum.at(best, leads, values)
        return np.asarray(values >= best[leads] - margin)

    is_own = np.isin(items, list(query.variants.values()))
    is_relevant = is_near_best(relevance.astype(np.float64), SAME_RELEVANCE)
    is_preferred = is_near_best(np.where(is_relevant, np.where(is_own, np.inf, products.rows[items]), -1.0))
    is_first = is_near_best(np.where(is_preferred, -np.arange(len(items), dtype=np.float64), -np.inf))
    return Candidates(items[is_first], relevance[is_first])
