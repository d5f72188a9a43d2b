"""Who gets a list: their variant of any experiment, and the list's entry in the log."""

from collections.abc import Sequence
from zlib import crc32

from app import list_ids
from app.engine.data.query import Query
from app.engine.pipeline import MODEL
from app.engine.rerank.explore import EXPLORE
from app.engine.rerank.ranked import ScoredItem
from app.engine.rerank.trials import NO_TRIALS, Trials
from app.service.lists.options import served_before
from app.service.outcomes.assignment import INTERLEAVED, variants_for
from app.service.outcomes.recorder import Recorder
from app.service.runtime.loaded import LoadedDataset
from app.store.log.lists import Details, Served
from app.values import HOUR


class Delivery:
    """Who is served one list, and the variant that they get if an experiment is running on its scenario.

    With no recorder, as for a command or an export, nothing is logged and no experiment applies. The same holds
    for a preview, which still has the user's fatigue and the dataset's exploration.
    """

    def __init__(
        self,
        loaded: LoadedDataset,
        recorder: Recorder | None,
        user: str | None,
        scenario: str | None,
        may_interleave: bool = True,
        preview: bool = False,
    ) -> None:
        self._loaded, self._recorder, self._scenario = loaded, recorder, scenario or ""
        # A token's list is its user's own, even if the request does not name them.
        self.user = loaded.visibility.user if loaded.visibility else user
        self._experiment, self.variants, self._is_preview = "", [""], preview
        experiment = loaded.dataset.running_experiments.get(scenario) if scenario and not preview else None
        if recorder and experiment and (may_interleave or experiment["design"] == "split"):
            self._experiment = experiment["id"]
            self.variants = variants_for(experiment, loaded.dataset, self.user, recorder.memory)

    @property
    def trials(self) -> Trials:
        return self._recorder.memory.trials(self._loaded.dataset) if self._recorder else NO_TRIALS

    def personalise(self, asker: Query) -> Query:
        """Gives the query this person's fatigue, and a seed that lasts until the hour ends or they do something."""
        asker.seed = crc32(f"{self.user}\0{len(asker.events)}\0{asker.time // HOUR}".encode())
        if self._recorder:
            asker.impressions = self._recorder.memory.impressions(self._loaded.dataset, self.user)
        return asker

    def log(
        self, model: str, entries: Sequence[ScoredItem], cursor: str, details: Details | None = None
    ) -> dict[str, str]:
        """Returns the list's `list_id`, and its `variant` if it has one. `details` go on top of the entries' own."""
        if self._recorder is None:
            return {}
        if self._is_preview:
            return {"list_id": list_ids.as_text(self._recorder.ids.take())}
        own: Details = {"start": served_before(cursor)} if cursor else {}
        if any(entry.source != MODEL for entry in entries):
            own["sources"] = [model if entry.source == MODEL else entry.source for entry in entries]
            if any(entry.source == EXPLORE for entry in entries):
                own["propensities"] = [round(entry.propensity, 6) for entry in entries]
        loaded, id_, row = self._loaded, self._recorder.ids.take(), self._loaded.rows.get(model)
        version, variant = row.version if row else 0, self.variants[0]
        if len(self.variants) > 1:
            variant = INTERLEAVED
        labels = (self._scenario, model, version, self._experiment, variant)
        items = [entry.item for entry in entries]
        self._recorder.serve(Served(loaded.dataset, id_, self.user, *labels, items, own | details if details else own))
        return {"list_id": list_ids.as_text(id_), "variant": variant} if variant else {"list_id": list_ids.as_text(id_)}
