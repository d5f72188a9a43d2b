"""JSON bodies as checked values, at a cost in memory and time that no body can make large."""

from typing import Any

from app.api.bodies.factors import FactorsReader
from app.api.bodies.whole import BodyReader
from app.service.data.records import ItemBody, UserBody
from app.service.models.factors import FactorsBody


def reader_for(annotation: Any) -> BodyReader | FactorsReader:
    if annotation is FactorsBody:
        return FactorsReader()
    # Tags and vectors can rightly fill the body of an item or a user.
    return BodyReader(annotation, long_lists=annotation in (ItemBody, UserBody))
