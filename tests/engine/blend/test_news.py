"""A simulated news site: articles live two days, and the model is a day old when it is asked."""

import numpy as np

from app.engine.data.catalog import Catalog, Item, User, UserIndex
from app.engine.data.policy import Policy, Scale
from app.engine.data.state import DatasetState
from app.engine.data.trends import turnover
from app.engine.pipeline import RankingOptions, recommend
from app.values import DAY
from tests.support.states import TYPES, fitted, interactions

READERS, DAYS, TOPICS, A_DAY = 150, 12, 8, 30


def simulate(seed):
    random = np.random.default_rng(seed)
    tastes = random.dirichlet([0.3] * TOPICS, READERS)
    born, topic = np.sort(random.uniform(0, DAYS, DAYS * A_DAY)), random.integers(TOPICS, size=DAYS * A_DAY)
    appeal, clicks, read = random.lognormal(0, 0.8, len(born)), [], np.zeros((READERS, len(born)), bool)
    for day in np.sort(random.uniform(0.5, DAYS, READERS * DAYS * 2)):
        reader, age = random.integers(READERS), day - born
        chances = (
            (age > 0) * (age < 2) * ~read[reader] * appeal * np.exp2(-2 * age.clip(0)) * (tastes[reader, topic] + 0.02)
        )
        read[reader, article := random.choice(len(born), p=chances / chances.sum())] = True
        clicks.append((int(reader), int(article), "view", 1, int(day * DAY)))
    return [
        Item(k, str(k), {"topic": f"t{topic[k]}"}, available_from=int(born[k] * DAY), version=1)
        for k in range(len(born))
    ], clicks


def state_at(moment, articles, clicks):
    user_index, rows = UserIndex(), interactions([click for click in clicks if click[4] < moment], READERS)
    user_index.update([User(k, str(k), {}) for k in range(READERS)], {})
    catalog = Catalog().updated([item for item in articles if item.available_from < moment], {"topic": "category"})
    return DatasetState.of(
        catalog, user_index, Policy(Scale(1, 5), TYPES, lifetime=2 * DAY, half_life=turnover(rows)), rows
    )


def test_auto_beats_trending_for_returning_readers():
    articles, clicks = simulate(0)
    past = state_at(10 * DAY, articles, clicks)
    models = {
        "auto": fitted(past, "blend"),
        **{days: fitted(past, "popular", half_life_days=days) for days in (0.1, 0.25, 1)},
    }
    hits = dict.fromkeys(models, 0)
    for hour in range(10 * 24, 11 * 24, 2):
        moment = hour * DAY // 24
        state = state_at(moment, articles, clicks)
        for reader, article, *_ in (click for click in clicks if moment <= click[4] < moment + DAY / 12):
            query = state.query(reader)
            for name, model in models.items():
                hits[name] += article in [
                    entry.item for entry in recommend(model, query, state, RankingOptions(5, moment, query.seen))
                ]
    assert hits.pop("auto") > 1.3 * max(hits.values())

    ranking = RankingOptions(20, moment, query.seen)
    entries = recommend(models["auto"], query, state, ranking)
    totals = [sum(terms.amounts.sum() for terms in each) for each in entries.explanations()]
    np.testing.assert_allclose(totals, [entry.score for entry in entries], atol=1e-4)


def test_a_stray_date_does_not_change_the_half_life():
    clicks = simulate(0)[1]
    assert turnover(interactions([*clicks, (0, 0, "view", 1, -9000 * DAY)])) == turnover(interactions(clicks)) <= DAY
