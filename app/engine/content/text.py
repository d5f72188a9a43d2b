"""Text as dense vectors, from word vectors or a sentence encoder. The libraries come with the `text` extra."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np

from app.engine.arrays import Arrays, Floats, Ints, offsets, ratio, sparse
from app.engine.cluster import WordPlan, current
from app.engine.content.features import words
from app.engine.content.plain_text import folded, without_markup
from app.engine.data.catalog import AttributeTypes
from app.engine.fitting import CannotTrain, FitContext, Fitted
from app.errors import Conflict, Invalid
from app.values import Attributes

TextForm = Literal["tfidf", "word2vec", "sentence"]
LIBRARIES = {"tfidf": (), "word2vec": ("gensim",), "sentence": ("onnxruntime", "tokenizers", "huggingface_hub")}
# Of a pretrained file, the catalog's words are kept, and this many of its first, for texts that come later.
COMMON_WORDS = 30_000
# Word vectors are learned again once this share of the texts is new to them.
NEW_TEXTS_TO_RELEARN = 0.1
MAX_TOKENS, TEXTS_AT_ONCE = 256, 32


def require_libraries(form: TextForm) -> None:
    if not all(map(find_spec, LIBRARIES[form])):
        raise Invalid(f'"text": "{form}" needs the `text` extra. In a clone: pip install ".[text]"')


def fingerprints(texts: Sequence[str]) -> Ints:
    return np.frombuffer(b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts), np.int64)


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Floats: ...


class WordMeans:
    """Σ idf(word) × vector(word) / Σ idf(word), over the words of a text that have a vector."""

    def __init__(self, arrays: Arrays, vocabulary: Sequence[str]) -> None:
        self._vectors, self._idf = arrays["words.vectors"], arrays["words.idf"]
        self._rows = {word: row for row, word in enumerate(vocabulary)}

    def encode(self, texts: Sequence[str]) -> Floats:
        known = [[self._rows[word] for word in words(text) if word in self._rows] for text in texts]
        rows = np.array([row for text in known for row in text], np.int32)
        weights = sparse(self._idf[rows], rows, offsets([len(text) for text in known]), len(self._idf))
        return ratio(weights @ self._vectors, weights.sum(axis=1)[:, None], 0)

    @classmethod
    def fit(cls, texts: Sequence[str], context: FitContext) -> tuple[dict[str, Any], list[str]]:
        documents = [words(text) for text in texts]
        df = Counter(word for document in documents for word in set(document))
        if not df:
            raise CannotTrain("The items' texts have no words to make vectors from.")
        if pretrained := context.settings.word_vectors:
            vocabulary, vectors = _read_word_vectors(pretrained, df)
        else:
            learn = cluster.word_vectors if (cluster := current()) else _learn_word_vectors
            size = sum(map(len, documents))
            plan = WordPlan(100, window=5, min_count=1 + (size > 20_000), epochs=int(np.clip(4e6 // size, 3, 40)))
            vocabulary, vectors = learn(documents, plan)
        # One more than the number of texts, so that a word in every text still has a little weight.
        idf = np.log((len(texts) + 1) / np.array([df.get(word, 1) for word in vocabulary]))
        arrays = {"words.vectors": vectors, "words.idf": idf.astype(np.float32), "words.source": fingerprints(texts)}
        return arrays, vocabulary


def _learn_word_vectors(documents: list[list[str]], plan: WordPlan) -> tuple[list[str], Floats]:
    require_libraries("word2vec")
    from gensim.models import Word2Vec

    # One worker, so that the same texts give the same vectors.
    model = Word2Vec(documents, **plan._asdict(), sg=1, workers=1)
    return list(model.wv.index_to_key), model.wv.vectors


def _read_word_vectors(path: Path, wanted: Counter[str]) -> tuple[list[str], Floats]:
    require_libraries("word2vec")
    from gensim.models import KeyedVectors
    from gensim.utils import open_file

    try:
        with open_file(str(path)) as file:
            has_header = all(part.isdigit() for part in file.readline().split())
        found = KeyedVectors.load_word2vec_format(str(path), binary=".bin" in path.suffixes, no_header=not has_header)
    except (OSError, ValueError, EOFError) as error:
        raise CannotTrain(
            f"LIKEWISE_WORD_VECTORS is not a readable word2vec or GloVe file ({type(error).__name__})."
        ) from None
    rows: dict[str, int] = {}
    for row, word in enumerate(found.index_to_key):
        if word is not None and (row < COMMON_WORDS or folded(word) in wanted):
            rows.setdefault(folded(word), row)
    return list(rows), found.vectors[list(rows.values())]


class SentenceEncoder:
    """The mean of a transformer's token vectors, at length 1."""

    def __init__(self, source: str) -> None:
        self._source = source

    def encode(self, texts: Sequence[str]) -> Floats:
        tokenizer, session = _load_sentence_model(self._source)
        # Texts of like length share a batch, so that little of it is padding.
        by_length, parts = np.argsort([len(text) for text in texts], kind="stable"), []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            tokens = tokenizer.encode_batch([texts[k] for k in by_length[start : start + TEXTS_AT_ONCE]])
            inputs = {
                "input_ids": np.array([each.ids for each in tokens], np.int64),
                "attention_mask": np.array([each.attention_mask for each in tokens], np.int64),
                "token_type_ids": np.array([each.type_ids for each in tokens], np.int64),
            }
            states = session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()})[0]
            parts.append(states if states.ndim == 2 else np.einsum("btd,bt->bd", states, inputs["attention_mask"]))
        vectors = np.concatenate(parts)[np.argsort(by_length)]
        return ratio(vectors, np.linalg.norm(vectors, axis=1, keepdims=True), 0)


@lru_cache(maxsize=1)
def _load_sentence_model(source: str) -> tuple[Any, Any]:
    require_libraries("sentence")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from onnxruntime import InferenceSession
    from tokenizers import Padding, Tokenizer, Truncation

    def located(name: str) -> str:
        if (folder := Path(source)).is_dir():
            return str(folder / name if (folder / name).exists() else folder / Path(name).name)
        # The copy on disk comes first: it made the kept vectors, and a request must not wait for the network.
        cached = try_to_load_from_cache(source, name)
        return cached if isinstance(cached, str) else str(hf_hub_download(source, name))

    try:
        tokenizer = Tokenizer.from_file(located("tokenizer.json"))
        session = InferenceSession(located("onnx/model.onnx"), providers=["CPUExecutionProvider"])
    except Exception as error:
        raise Conflict(
            f"The sentence encoder cannot be loaded ({type(error).__name__}). LIKEWISE_SENTENCE_MODEL must name a "
            "folder, or a model on a hub that can be reached, with tokenizer.json and onnx/model.onnx."
        ) from error
    tokenizer.truncation = Truncation(MAX_TOKENS)
    tokenizer.padding = Padding(pad_id=tokenizer.padding.pad_id if tokenizer.padding else 0)
    return tokenizer.compile(), session


class TextVectors:
    """An encoder, with the vectors of the texts that it has already seen."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self._about = fitted, fitted.metadata["text"]

    @classmethod
    def fit(cls, form: TextForm, texts: Sequence[str], context: FitContext) -> Self:
        """Whatever the last training of this model worked out is used again."""
        pretrained = context.settings.word_vectors
        if form == "sentence":
            source = context.settings.sentence_model
        else:
            source = f"{pretrained} {pretrained.stat().st_mtime_ns if pretrained.exists() else 0}" if pretrained else ""
        about: dict[str, Any] = {"form": form, "source": source}
        arrays: dict[str, Any] = {"text.fingerprints": fingerprints([]), "text.vectors": np.zeros((0, 0))}
        previous = context.previous or Fitted()
        reusable = about.items() <= previous.metadata.get("text", {}).items()
        if reusable and form == "word2vec":
            reusable = np.isin(fingerprints(texts), previous.arrays["words.source"]).mean() > 1 - NEW_TEXTS_TO_RELEARN
        if reusable:
            about = previous.metadata["text"]
            arrays = {name: array for name, array in previous.arrays.items() if name.startswith(("text.", "words."))}
        elif form == "word2vec":
            word_arrays, about["words"] = WordMeans.fit(texts, context)
            arrays |= word_arrays
        texts = list(dict.fromkeys(texts))
        known = fingerprints(texts)
        encoded = int(np.isin(known, arrays["text.fingerprints"], invert=True).sum())
        vectors = cls(Fitted(arrays, {"text": about})).vectors(texts)
        arrays |= {"text.fingerprints": known, "text.vectors": vectors}
        return cls(Fitted(arrays, {"text": about | {"encoded": encoded}}))

    @cached_property
    def _encoder(self) -> Encoder:
        if self._about["form"] == "sentence":
            return SentenceEncoder(self._about["source"])
        return WordMeans(self.fitted.arrays, self._about["words"])

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {mark: row for row, mark in enumerate(self.fitted.arrays["text.fingerprints"].tolist())}

    def vectors(self, texts: Sequence[str]) -> Floats:
        rows = [self._rows.get(mark) for mark in fingerprints(texts).tolist()]
        new = [text for text, row in zip(texts, rows, strict=True) if row is None]
        encoded, kept = iter(self._encoder.encode(new) if new else ()), self.fitted.arrays["text.vectors"]
        return np.array([next(encoded) if row is None else kept[row] for row in rows], np.float32)

    @cached_property
    def _mean(self) -> Floats:
        kept = self.fitted.arrays["text.vectors"]
        # As if there were one more text, at 0, so that a catalog's only text keeps its direction.
        mean: Floats = kept.sum(axis=0) / (len(kept) + 1)
        return mean

    def substituted(
        self, records: Sequence[Attributes], types: AttributeTypes, centered: bool
    ) -> tuple[list[Attributes], AttributeTypes]:
        """The same records, with each text replaced by its vector.

        A catalog's texts all lean one way. Unless that is taken out, every profile is nearest to the blandest of them.
        """
        vectors = (vector - self._mean if centered else vector for vector in self.vectors(texts_of(records, types)))
        replaced = [
            {name: next(vectors) if types.get(name) == "text" else value for name, value in record.items()}
            for record in records
        ]
        return replaced, {name: "vector" if type_ == "text" else type_ for name, type_ in types.items()}


def texts_of(records: Sequence[Attributes], types: AttributeTypes) -> list[str]:
    texts = (value for record in records for name, value in record.items() if types.get(name) == "text")
    return list(map(without_markup, texts))
