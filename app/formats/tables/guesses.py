"""A second look at the columns that were chosen by their names, to see that the cells agree."""

import re

from app.errors import Invalid
from app.event_types import is_about_buying, is_refund, meaning_of
from app.formats import names
from app.formats.names import Role, Roles
from app.formats.options import ImportOptions
from app.formats.tables import contents
from app.formats.tables.table import Table
from app.values import DEFAULT_EVENT

# A time of day, or a small number that is no spreadsheet's date.
_NO_DATE = r"\d\d?:[\d:.]+( ?[AaPp][Mm])?|(?![34]\d{4}\b)\d{1,7}([.,]\d+)?"


class Guesses:
    """Corrects `roles` in place. What an option has settled is left alone."""

    def __init__(self, table: Table, roles: Roles, options: ImportOptions, warnings: list[str]) -> None:
        self.table, self.roles, self.options, self.warnings = table, roles, options, warnings
        self.keys = [names.key(name) for name in table.columns]

    def check(self, are_ratings: bool) -> None:
        if not self.options.time_column:
            self._find_time()
        if not self.options.user_column and "user" in self.roles:
            self._take("visitor", self._free(names.VISITOR)[:1])
        if are_ratings:
            return
        if not self.options.type_column and "type" in self.roles:
            self._choose_type()
        if not self.options.value_column:
            self._check_value()
            self._find_label()

    def _free(self, ranked: names.Ranked) -> list[int]:
        free = [k for k in range(len(self.keys)) if k not in self.roles.values()]
        return [k for group in ranked for k in free if self.keys[k] in group]

    def _take(self, role: Role, found: list[int]) -> None:
        if len(found) > 1:
            rivals = " or ".join(repr(self.table.columns[k]) for k in found[:5])
            option = "value_column" if role == "label" else f"{role}_column"
            raise Invalid(f"The {role} may be in {rivals}. Set {option} to one of them, or to none.")
        if found:
            self.roles[role] = found[0]

    def _describes_the_item(self, position: int) -> bool:
        return contents.describes_the_item(self.table.sample, self.roles.get("user"), self.roles["item"], position)

    def _leave_to_the_item(self, role: Role) -> None:
        name = self.table.columns[self.roles.pop(role)]
        self.warnings.append(
            f"{name!r} seems to describe the item, so it was ignored. If it is the event's {role}, set {role}_column."
        )

    def _find_time(self) -> None:
        """A column named `time` may hold a duration or a time of day, and the date may have any name."""
        if "time" in self.roles:
            cells = contents.known(self.table.sampled(self.roles["time"]))
            if not contents.mostly(re.fullmatch(_NO_DATE, cell) for cell in cells):
                return
        dated = [k for k in range(len(self.keys)) if k not in self.roles.values() and self._holds_times(k)]
        words = {k: set(names.words(self.table.columns[k])) for k in dated}
        possible = [k for k in dated if not names.names_another_time(self.table.columns[k])]
        possible = [k for k in possible if not self._describes_the_item(k)]
        likely = [k for k in possible if any(word.startswith(names.EVENT_TIME_STEMS) for word in words[k])]
        self._take("time", likely or possible)
        if dated and "time" not in self.roles:
            self.warnings.append(
                f"The rows are undated, since {self.table.columns[dated[0]]!r} seems to be the date of something "
                "else. If it says when they happened, set time_column."
            )

    def _holds_times(self, position: int) -> bool:
        cells, name = self.table.sampled(position), self.table.columns[position]
        if contents.are_dates(cells):
            return True
        return not names.names_a_number(name) and contents.are_numeric_times(cells, contents.SINCE_2005)

    def _choose_type(self) -> None:
        first = self.roles.pop("type")
        cells = {k: self.table.sampled(k) for k in dict.fromkeys([first, *self._free(names.TYPE)])}
        telling = [k for k in cells if contents.are_event_types(cells[k]) and set(cells[k]) != {DEFAULT_EVENT}]
        if self.keys[first] in names.TYPE[0] and first in telling:
            telling = [first]
        telling = [k for k in telling if len(set(cells[k])) > 1] or telling
        # Columns that say the same in other words are no rivals.
        readings = {tuple(meaning_of(cell[:64]) for cell in cells[k]): k for k in reversed(telling)}
        self._take("type", sorted(readings.values()) or [first])
        position = self.roles["type"]
        if self.keys[position] == "type" and not telling:
            is_sale = any(is_about_buying(name[:64]) or is_refund(name[:64]) for name in cells[position])
            if not is_sale and cells[position] and (self._are_order_lines() or self._describes_the_item(position)):
                self._leave_to_the_item("type")

    def _are_order_lines(self) -> bool:
        return "order" in self.roles or bool(self._free(names.PRICE)) or not names.EVENT_VALUE[1].isdisjoint(self.keys)

    def _check_value(self) -> None:
        position = self.roles.get("value")
        if position is None or self.keys[position] not in names.EVENT_VALUE[2]:
            return
        texts = [self.table.columns[position], *self.table.sampled(position)[:1]]
        has_unit = any(re.search(r"(?i)(?<![a-z])(k?g|grams|lbs?|oz)\b", text) for text in texts)
        is_mass = self.keys[position] == "weight" and (has_unit or self._are_order_lines())
        if is_mass or self._describes_the_item(position):
            self._leave_to_the_item("value")

    def _find_label(self) -> None:
        """Beside a column of types, a flag such as `clicked` says what followed the event, and not whether it was."""
        for group in names.LABEL[:1] if "type" in self.roles else names.LABEL:
            if found := [k for k in self._free((group,)) if contents.are_flags(self.table.sampled(k))]:
                self._take("label", found)
                break
