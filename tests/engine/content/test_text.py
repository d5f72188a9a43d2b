import os
from importlib.util import find_spec

import numpy as np
import pytest

from app.engine.content import text
from app.engine.data.catalog import Item
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext
from app.errors import Conflict, Invalid
from app.settings import Settings
from tests.support.states import fitted, state_of

needs_extra = pytest.mark.skipif(not find_spec("gensim"), reason="needs the text extra")
downloads = pytest.mark.skipif(not os.environ.get("CI"), reason="downloads a sentence encoder, so it runs with CI=true")


def catalog_of(plots):
    return state_of([], [{"plot": plot} for plot in plots], {"plot": "text"})


def with_new_item(state, plot):
    catalog = state.catalog.updated([Item(len(state.catalog), "new", {"plot": plot}, version=2)], state.catalog.types)
    return DatasetState.of(catalog, state.user_index, state.policy, state.histories.whole())


def nearest_to_last(model, state):
    return int(np.argmax(model.similar_items(len(state.catalog) - 1, state, whole=True).scores[:-1]))


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setattr(text, "find_spec", lambda _: None)
    with pytest.raises(Invalid, match="`text` extra"):
        fitted(catalog_of(["a heist"]), "content", text="sentence")


@needs_extra
@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_pretrained_word_vectors_give_the_idf_weighted_mean(tmp_path, header):
    (path := tmp_path / "vectors.txt").write_text(f"{header}Space 1 0\nlove 0 1\nrocket 0.9 0.1\n")
    state = catalog_of(["space love unknown", "love", "love"])
    model = fitted(state, "content", "textbook", FitContext(Settings(word_vectors=path)), text="word2vec")
    idf = np.log([4 / 1, 4 / 3])
    assert model.item_profile(0, state).weights == pytest.approx(idf / idf.sum())
    assert model.item_profile(3, with_new_item(state, "rocket")).weights == pytest.approx([0.9, 0.1])


@needs_extra
def test_word_vectors_learned_from_the_catalog_group_its_topics_and_are_kept():
    random = np.random.default_rng(0)
    topics = [[f"{topic}{k}" for k in range(15)] for topic in ("space", "love")]
    state = catalog_of([" ".join(random.choice(topics[k % 2], 8)) for k in range(120)])
    model, later = fitted(state, "content", text="word2vec"), with_new_item(state, "love3")
    scores = model.similar_items(120, later, whole=True).scores
    assert scores[1:120:2].min() > scores[0:120:2].max()
    again = fitted(later, "content", context=FitContext(previous=model.fitted), text="word2vec")
    assert (model.fitted.metadata["text"]["encoded"], again.fitted.metadata["text"]["encoded"]) == (120, 1)


@needs_extra
@downloads
def test_a_sentence_encoder_matches_meaning_from_a_hub_or_a_folder(tmp_path):
    from huggingface_hub import hf_hub_download

    state = catalog_of(["A couple plan their wedding", "Astronauts fly to Mars", "Thieves rob a casino"])
    model, later = fitted(state, "content", text="sentence"), with_new_item(state, "A bank heist goes wrong")
    assert nearest_to_last(model, later) == 2
    again = fitted(later, "content", context=FitContext(previous=model.fitted), text="sentence")
    assert (again.fitted.metadata["text"]["encoded"], nearest_to_last(again, later)) == (1, 2)

    context = FitContext(Settings(sentence_model=str(tmp_path)))
    with pytest.raises(Conflict, match="LIKEWISE_SENTENCE_MODEL"):
        fitted(later, "content", context=context, text="sentence")
    for name in ("tokenizer.json", "onnx/model.onnx"):
        (tmp_path / name.removeprefix("onnx/")).symlink_to(hf_hub_download(Settings().sentence_model, name))
    assert nearest_to_last(fitted(later, "content", context=context, text="sentence"), later) == 2
