import numpy as np

from app.engine.blend.validation import Validation
from app.values import UNDATED
from tests.support.states import shop, state_of


def test_a_question_knows_only_its_past_and_orders_are_held_out_whole():
    state = shop()
    validation = Validation.of(state)
    questions = list(validation.questions())
    assert len(questions) > 200
    for question in questions:
        query, whole = question.query, state.history(question.query.user)
        known = validation.split.known.history(query.user)
        assert query.events.time.max() <= query.time
        assert known.time.max(initial=-1) < min(query.time, validation.cut)
        assert set(question.wanted) <= set(whole.item[len(query.events) :])
        assert not set(known.order) & set(whole.order[len(known) :])
    assert any(np.isin(question.wanted, question.query.events.item).any() for question in questions)


def test_the_order_of_an_undated_file_does_not_decide_what_is_held_out():
    state = state_of([(user, item, "purchase", 1, UNDATED, 0) for user in range(200) for item in range(10)])
    wanted = np.concatenate([question.wanted for question in Validation.of(state).questions()])
    assert np.bincount(wanted).min() > 20
