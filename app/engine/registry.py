"""The algorithms by name, and the models that every dataset has."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from app.engine.blend.model import Blend
from app.engine.fitting import Params
from app.engine.models.als import Als
from app.engine.models.base import Model
from app.engine.models.biased_mf import BiasedMf
from app.engine.models.content import Content
from app.engine.models.ease import Ease
from app.engine.models.imported import Imported
from app.engine.models.item_knn import ItemKnn
from app.engine.models.newest import Newest
from app.engine.models.next_item import NextItem
from app.engine.models.popular import Popular
from app.engine.models.repeat import Repeat
from app.engine.models.rising import Rising
from app.engine.models.sequence import SequenceModel
from app.engine.models.svd import Svd
from app.engine.models.together import Together
from app.engine.models.user_knn import UserKnn
from app.errors import Invalid, choices, in_words
from app.values import Strict

ALGORITHMS: dict[str, type[Model]] = {
    model.algorithm: model
    for model in (
        Popular,
        Content,
        UserKnn,
        ItemKnn,
        Svd,
        Imported,
        BiasedMf,
        Als,
        Ease,
        SequenceModel,
        NextItem,
        Together,
        Repeat,
        Rising,
        Newest,
        Blend,
    )
}


class Definition(Strict):
    algorithm: str
    params: Annotated[dict[str, Any], Field(max_length=100)] = {}
    """Those left out take their defaults."""
    preset: Literal["textbook"] | None = None
    """`textbook` makes the defaults those of the method's plain form."""

    def resolve(self) -> tuple[type[Model], Params]:
        if self.algorithm not in ALGORITHMS:
            raise Invalid(f"There is no algorithm {self.algorithm!r}. {choices(self.algorithm, ALGORITHMS)}")
        model = ALGORITHMS[self.algorithm]
        try:
            preset = model.Parameters.textbook if self.preset else {}
            params = model.Parameters.model_validate(preset | self.params)
            return model.variant(params), params
        except ValidationError as error:
            raise Invalid(in_words(error, "parameter", model.Parameters.model_fields)) from None


AUTO = "auto"
# The built-in models that make one kind of row, and so are not compared with the others unless someone asks.
FOR_SCENARIOS = ("together", "rising", "newest")
BUILT_IN = {
    **{name: Definition(algorithm=name) for name in ("popular", "content", "user-knn", "item-knn", "svd")},
    AUTO: Definition(algorithm="blend"),
    **{name: Definition(algorithm=name) for name in FOR_SCENARIOS},
}
