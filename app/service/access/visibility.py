"""What a reply may show to the holder of a user token. `ResultFormatter` asks as it builds each result."""

from collections.abc import Sequence, Set
from functools import cached_property

from app.engine.arrays import Mask
from app.engine.data.filters import matching
from app.engine.data.interests import stated_interests
from app.engine.data.state import DatasetState
from app.engine.reasons import Kind
from app.values import now


class Visibility:
    """The limits on one request by `user`, who posted a history of the items `posted`.

    Results show only `public_attributes`, even where a scenario asks for others.
    """

    def __init__(self, state: DatasetState, public_attributes: Set[str], user: str, posted: Sequence[str]) -> None:
        self.public_attributes = public_attributes
        self._state, self.user, self._posted = state, user, posted

    def shows_reason(self, kind: Kind, id_: str | None) -> bool:
        """Whether a reason may be shown. `id_` is an item's id or a feature's name, as the reply would give it."""
        if kind == "item":
            return id_ is not None and self._may_name_item(id_)
        if kind == "feature" and id_ in self._interests:
            return self._may_name_history
        if kind == "feature":
            # The features of a history describe its items.
            return id_ is not None and self._may_name_history and all(map(self._is_public, id_.split(" & ")))
        return kind in ("factor", "popularity", "relevance", "baseline")

    @cached_property
    def _interests(self) -> set[str]:
        """The public features that the user has asked for, which a user attribute of the same name does not hide."""
        query = self._state.query(self._state.user_index.index.get(self.user))
        return {
            each.feature for each in stated_interests(query, self._state) if each.attribute in self.public_attributes
        }

    @cached_property
    def private_items(self) -> Mask:
        """Items that no reason may name: the concealed ones, and those that the dataset's filter keeps out."""
        catalog, filter_ = self._state.catalog, self._state.policy.filter
        concealed = catalog.concealed(now())
        return concealed | ~matching(filter_, catalog, now()) if filter_ else concealed

    def _may_name_item(self, key: str) -> bool:
        position = self._state.catalog.index.get(key)
        return position is not None and not self.private_items[position]

    @cached_property
    def _may_name_history(self) -> bool:
        stored = self._state.stored_history(self._state.user_index.index.get(self.user)).item
        return not self.private_items[stored].any() and all(map(self._may_name_item, self._posted))

    def _is_public(self, feature: str) -> bool:
        private = [*(self._state.catalog.types.keys() - self.public_attributes), *self._state.user_index.types]
        return _comes_from(feature, [*self.public_attributes]) and not _comes_from(feature, private)


def _comes_from(feature: str, attributes: Sequence[str]) -> bool:
    return any(feature == name or feature.startswith((f"{name}=", f"{name}:", f"{name}[")) for name in attributes)
