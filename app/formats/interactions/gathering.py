"""Gathers the sound rows of each batch into the arrays of `InteractionRows`."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app import list_ids
from app.formats.interactions.titles import Titles
from app.formats.rows import ABSENT, Coded, InteractionRows
from app.values import UNDATED

ID_ROLES = ("user", "item", "type", "order")


class _Codes:
    """Numbers the texts of a column in the order in which they first appear."""

    def __init__(self) -> None:
        # Polars finds each text's category quickly, but numbers the categories in no fixed order.
        self._type = pl.Categorical(pl.Categories.random())
        self._by_category = np.zeros(0, np.int32)
        self._firsts = [pl.Series(dtype=self._type)]
        self.count = 0

    def of(self, texts: pl.Series) -> NDArray[np.int32]:
        cells = texts.cast(self._type)
        categories = cells.to_physical().cast(pl.Int32).fill_null(ABSENT).to_numpy()
        # The last entry stays `ABSENT`, for the empty cells.
        missing = max(int(categories.max(initial=ABSENT)) + 2 - len(self._by_category), 0)
        self._by_category = np.append(self._by_category, np.full(missing, ABSENT, np.int32))
        new = cells.filter((self._by_category[categories] == ABSENT) & (categories != ABSENT)).unique(
            maintain_order=True
        )
        self._by_category[new.to_physical().to_numpy()] = np.arange(self.count, self.count + len(new))
        self._firsts.append(new)
        self.count += len(new)
        return self._by_category.take(categories)

    def names(self) -> list[str]:
        return pl.concat(self._firsts).cast(pl.String).to_list()


class Gathered:
    """Sound rows as arrays, in a fraction of the memory that their text takes."""

    def __init__(self) -> None:
        self.codes: dict[str, _Codes] = defaultdict(_Codes)
        self.arrays: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.titles = Titles()

    def add(self, rows: pl.DataFrame) -> None:
        for role in (*ID_ROLES, "event_id") if "event_id" in rows else ID_ROLES:
            self.arrays[role].append(self.codes[role].of(rows[role]))
        if "title" in rows:
            self.titles.add(rows)
        self.arrays["value"].append(rows["number"].fill_null(1.0).to_numpy())
        self.arrays["time"].append(rows["micros"].fill_null(UNDATED).to_numpy())
        if "price" in rows:
            self.arrays["price"].append(rows["price"].fill_null(np.nan).to_numpy())
            self.arrays["negative"].append(rows["is_negative"].to_numpy())
        else:
            self.arrays["negative"].append(np.zeros(len(rows), bool))
        if "list_id" in rows:
            lists = rows["list_id"].str.extract(f"^({list_ids.FORM.pattern})$").str.to_integer(base=16)
            self.arrays["list_id"].append(lists.fill_null(0).to_numpy())

    def negative_prices(self) -> NDArray[np.bool_]:
        return self._joined("negative")

    def rows(self) -> InteractionRows:
        """Without their titles, which are chosen once the stock corrections are known."""
        user, item, type, order = (Coded(self._joined(role), self.codes[role].names()) for role in ID_ROLES)
        price, list_id = (self._joined(role) if role in self.arrays else None for role in ("price", "list_id"))
        ids = Coded(self._joined("event_id"), self.codes["event_id"].names()) if self.codes["event_id"].count else None
        value, time = self._joined("value"), self._joined("time")
        return InteractionRows(user, item, type, order, value, time, {}, price, list_id, ids)

    def _joined(self, role: str) -> NDArray[Any]:
        return np.concatenate(self.arrays.pop(role))
