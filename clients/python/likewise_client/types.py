# Made by clients/python/generate.py. Do not edit.

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict


class Access(TypedDict):
    scope: Literal["read", "write", "admin"]
    datasets: Sequence[str] | None


class Algorithm(TypedDict):
    name: str
    parameters: Mapping[str, Any]
    textbook: Mapping[str, Any]


class AlgorithmPage(TypedDict):
    results: Sequence[Algorithm]
    next_cursor: NotRequired[str]


class AlsParams(TypedDict):
    factors: NotRequired[int | None]
    alpha: NotRequired[float]
    regularization: NotRequired[float | None]
    iterations: NotRequired[int]


class Anchor(TypedDict):
    title: NotRequired[str]
    attributes: NotRequired[Mapping[str, Any]]
    id: str


class BiasedMfParams(TypedDict):
    factors: NotRequired[int]
    regularization: NotRequired[float]
    iterations: NotRequired[int]


class BlendParams(TypedDict):
    time_budget_seconds: NotRequired[float]


class BoostRule(TypedDict):
    filter: str
    factor: NotRequired[float]
    add: NotRequired[float]


class Cause(TypedDict):
    kind: Literal["item", "feature"]
    id: str
    title: str


class Change(TypedDict):
    path: str
    before: Any
    after: Any


class ConfigReply(TypedDict):
    settings: Mapping[str, Any]
    models: Mapping[str, Mapping[str, Any]]
    scenarios: Mapping[str, Mapping[str, Any]]
    inferred_types: Mapping[
        str, Mapping[str, Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"]]
    ]


class ContentParams(TypedDict):
    attributes: NotRequired[Sequence[str] | None]
    weights: NotRequired[Mapping[str, float]]
    item_norm: NotRequired[Literal["none", "l2", "attribute"]]
    idf: NotRequired[Literal["none", "inverse", "log"]]
    idf_at: NotRequired[Literal["scoring", "vectors"]]
    text: NotRequired[Literal["tfidf", "word2vec", "sentence"]]
    pairs: NotRequired[bool | float]
    direction: NotRequired[Literal["items", "users"]]
    rating_weight: NotRequired[Literal["none", "raw", "centered", "evidence"]]
    aggregate: NotRequired[Literal["sum", "mean"]]
    measure: NotRequired[str]
    half_life_days: NotRequired[float | None]


class Counting(TypedDict):
    weight: float
    marks_seen: bool
    note: str


class Counts(TypedDict):
    users: int
    items: int
    ratings: int
    events: int


class Deleted(TypedDict):
    deleted: int


class Difference(TypedDict):
    value: float
    low: float | None
    high: float | None
    real: bool


class EaseParams(TypedDict):
    regularization: NotRequired[float | None]
    popularity_penalty: NotRequired[float]
    user_damping: NotRequired[float]
    k: NotRequired[int | None]
    max_items: NotRequired[int]


class Estimate(TypedDict):
    value: float
    low: float | None
    high: float | None


class EvaluationRequest(TypedDict):
    split: NotRequired[Literal["auto", "time", "user"]]
    share: NotRequired[float]
    repeats: NotRequired[bool | None]
    n: NotRequired[int]
    max_users: NotRequired[int]
    models: NotRequired[Sequence[str] | str | None]


class Event(TypedDict):
    user: NotRequired[str | int | None]
    item: str | int
    type: str | int
    value: NotRequired[float | None]
    time: NotRequired[datetime | str | float | None]
    order: NotRequired[str | int | None]
    price: NotRequired[float | None]
    list_id: NotRequired[str | None]
    id: NotRequired[str | int | None]


class EventRule(TypedDict):
    weight: NotRequired[float | None]
    marks_seen: NotRequired[bool | None]
    repeat_after: NotRequired[str | int | float | None]


class ExperimentSummary(TypedDict):
    name: str
    scenario: str
    variants: Mapping[str, Mapping[str, Any]]
    shares: Mapping[str, float]
    goal: Literal["clicks", "purchases", "revenue"]
    design: Literal["split", "interleave"]
    state: Literal["running", "finished"]
    started_at: str
    finished_at: str | None
    kept: str | None


class ExperimentSummaryPage(TypedDict):
    results: Sequence[ExperimentSummary]
    next_cursor: NotRequired[str]


class FactorsBody(TypedDict):
    singular_values: NotRequired[Sequence[float] | None]
    users: NotRequired[Mapping[str, Sequence[float]]]
    items: Mapping[str, Sequence[float]]


class FactorsReply(TypedDict):
    singular_values: NotRequired[Sequence[float]]
    users: Mapping[str, Sequence[float]]
    items: Mapping[str, Sequence[float]]


class Fatigue(TypedDict):
    item: str
    time: str | None
    count: float


class Feature(TypedDict):
    name: str
    weight: float


class FeatureRow(TypedDict):
    name: str
    df: int
    idf: float


class FinishBody(TypedDict):
    keep: NotRequired[str | None]


class Health(TypedDict):
    status: str


class HistoryEntry(TypedDict):
    item: str | int
    rating: NotRequired[float | None]
    type: NotRequired[str | int | None]


class HistoryRow(TypedDict):
    item: str
    title: NotRequired[str]
    type: str
    value: float
    time: str | None
    order: NotRequired[str]
    price: NotRequired[float]
    list_id: NotRequired[str]


class ImportResult(TypedDict):
    kind: Literal["ratings", "events", "items", "users"]
    filename: str
    read: int
    stored: int
    merged: int
    rejected: int
    replaced: int | None
    outdated: NotRequired[int]
    duplicates: NotRequired[int]
    erased: NotRequired[int]
    new_event_types: NotRequired[Mapping[str, Counting]]
    hidden: NotRequired[Mapping[str, str]]
    unhidden: NotRequired[Mapping[str, str]]
    titled: NotRequired[int]
    withdrawn: NotRequired[int]
    restored: NotRequired[int]
    warnings: Sequence[str]
    rejections: Sequence[str]
    understood: Mapping[str, Any]


class ImportedParams(TypedDict):
    singular_values: NotRequired[Sequence[float] | None]
    center: NotRequired[Literal["none", "baseline", "neutral"]]


class Impression(TypedDict):
    item: str
    time: str | None
    list_id: str | None


class ItemBody(TypedDict):
    attributes: NotRequired[Mapping[str, Any] | None]
    hidden: NotRequired[bool]
    available_from: NotRequired[datetime | str | float | None]
    expires_at: NotRequired[datetime | str | float | None]


class ItemKnnParams(TypedDict):
    max_rows: NotRequired[int | None]
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "evidence"]]
    min_overlap: NotRequired[int]
    shrinkage: NotRequired[float]
    center: NotRequired[Literal["none", "mean", "baseline"]]
    damping: NotRequired[float]
    clip: NotRequired[bool]
    rank_by: NotRequired[Literal["rating", "affinity"]]
    k: NotRequired[int | None]
    neighborhood: NotRequired[Literal["fixed", "per-user"]]
    include_self: NotRequired[bool]


class ItemOrUser(TypedDict):
    id: str
    title: NotRequired[str]
    attributes: Mapping[str, Any]


class ItemOrUserPage(TypedDict):
    results: Sequence[ItemOrUser]
    next_cursor: NotRequired[str]


class ItemReply(TypedDict):
    id: str
    title: NotRequired[str]
    attributes: Mapping[str, Any]
    hidden: bool
    withdrawn: bool
    available_from: str | None
    expires_at: str | None


class JobReply(TypedDict):
    id: str
    kind: Literal["import", "train", "model", "evaluation", "spark"]
    status: Literal["running", "done", "failed"]
    progress: float
    error: NotRequired[Mapping[str, Any] | None]
    created_at: str | None
    finished_at: str | None
    result: Mapping[str, Any] | None


class KeyReply(TypedDict):
    id: str
    name: str | None
    scope: Literal["read", "write", "admin"]
    datasets: Sequence[str] | None
    created_at: str
    key: NotRequired[str]


class KeyRequest(TypedDict):
    scope: NotRequired[Literal["read", "write", "admin"]]
    datasets: NotRequired[Sequence[str] | str | None]
    name: NotRequired[str | int | None]


class Lift(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class MatrixRequest(TypedDict):
    format: NotRequired[Literal["json", "csv"] | None]
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "attributes"]]
    min_overlap: NotRequired[int]
    users: NotRequired[Sequence[str | int] | None]
    items: NotRequired[Sequence[str | int] | None]


class MergeBody(TypedDict):
    guest: str | int


class Merged(TypedDict):
    merged: int


class ModelBody(TypedDict):
    algorithm: str
    params: NotRequired[Mapping[str, Any]]
    preset: NotRequired[Literal["textbook"] | None]
    held: NotRequired[bool]


class ModelReply(TypedDict):
    name: str
    algorithm: str
    params: Mapping[str, Any]
    preset: str | None
    inferred: Mapping[str, Any]
    requested: Mapping[str, Any]
    state: Literal["ready", "stale", "untrained", "unavailable"]
    trained: Mapping[str, Any] | None
    reason: str | None
    waiting_for: str | None
    held: bool
    previous: Mapping[str, Any] | None
    rejected: Mapping[str, Any] | None
    weights: NotRequired[Mapping[str, Any]]
    held_out: NotRequired[Mapping[str, Any] | None]
    tuning: NotRequired[Mapping[str, Any]]


class ModelResult(TypedDict):
    model: str
    algorithm: str
    training_seconds: float
    metrics: Mapping[str, Estimate]
    short_histories: Mapping[str, Estimate]
    long_histories: Mapping[str, Estimate]


class Neighbor(TypedDict):
    title: NotRequired[str]
    attributes: NotRequired[Mapping[str, Any]]
    id: str
    score: float
    overlap: int
    source: NotRequired[str]


class Neighbors(TypedDict):
    model: str | None
    measure: str
    results: Sequence[Neighbor]
    next_cursor: NotRequired[str]


class NewestParams(TypedDict):
    pass


class NextItemParams(TypedDict):
    factors: NotRequired[int]
    window: NotRequired[int]
    iterations: NotRequired[float | None]


class Outcome(TypedDict):
    item: str
    time: str | None
    list_id: str | None
    type: str
    revenue: float
    position: int | None


class Pair(TypedDict):
    user: str | int
    item: str | int


class Participation(TypedDict):
    experiment: str
    variant: str
    joined_at: str | None


class PastImport(TypedDict):
    id: str
    status: Literal["done", "undone"]
    created_at: str | None
    undone_at: str | None
    reports: Sequence[ImportResult]


class PastImportPage(TypedDict):
    results: Sequence[PastImport]
    next_cursor: NotRequired[str]


class PeriodCount(TypedDict):
    start: str | None
    count: int


class Place(TypedDict):
    position: int
    item: str
    source: str
    propensity: float
    variant: str | None


class Placed(TypedDict):
    title: NotRequired[str]
    attributes: NotRequired[Mapping[str, Any]]
    id: str
    x: float
    y: float


class PopularParams(TypedDict):
    half_life_days: NotRequired[float | None]


class PredictionRequest(TypedDict):
    fields: NotRequired[Sequence[str] | str]
    model: NotRequired[str]
    explain: NotRequired[bool]
    pairs: Sequence[Pair]


class Preview(TypedDict):
    columns: Sequence[str]
    rows: Sequence[Sequence[str | None]]
    result: Mapping[str, Any] | None
    problem: str | None
    sheets: NotRequired[Sequence[str]]


class ProblemDocument(TypedDict):
    type: str
    title: str
    status: int
    detail: str


class ProfileReply(TypedDict):
    model: str
    features: Sequence[Feature]


class ProximityReply(TypedDict):
    measure: str
    linkage: str
    value: float | None
    pairs: int
    undefined: int
    reason: NotRequired[str]


class ProximityRequest(TypedDict):
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "attributes"]]
    min_overlap: NotRequired[int]
    items: Sequence[str | int]
    others: NotRequired[Sequence[str | int] | None]
    linkage: NotRequired[Literal["single", "complete", "average", "centroid", "mean", "minimum"]]


class Ranked(TypedDict):
    title: NotRequired[str]
    attributes: NotRequired[Mapping[str, Any]]
    id: str
    score: float


class RankedPage(TypedDict):
    results: Sequence[Ranked]
    next_cursor: NotRequired[str]


class RatingBody(TypedDict):
    rating: float
    time: NotRequired[datetime | str | float | None]
    list_id: NotRequired[str | None]


class RatingCount(TypedDict):
    rating: float
    count: int


class RatingReply(TypedDict):
    user: str
    item: str
    rating: float
    time: str | None


class RatingScale(TypedDict):
    min: float
    max: float


class ReasonReply(TypedDict):
    kind: Literal["item", "feature", "neighbor", "factor", "popularity", "relevance", "baseline", "boost", "rest"]
    id: str | None
    title: NotRequired[str]
    contribution: float
    similarity: NotRequired[float]
    weight: NotRequired[float]
    rating: NotRequired[float]
    deviation: NotRequired[float]


class Recommendation(TypedDict):
    title: NotRequired[str]
    attributes: NotRequired[Mapping[str, Any]]
    id: str
    score: float
    source: str
    variant: NotRequired[str]
    reasons: NotRequired[Sequence[ReasonReply]]
    because: NotRequired[Sequence[Cause]]


class Recommendations(TypedDict):
    list_id: str
    variant: NotRequired[str]
    model: str
    anchor: NotRequired[Anchor]
    results: Sequence[Recommendation]
    next_cursor: NotRequired[str]
    note: NotRequired[str]


class RepeatParams(TypedDict):
    half_life_orders: NotRequired[float]
    item_exponent: NotRequired[float]


class Replaced(TypedDict):
    attributes: Sequence[Mapping[str, Any]]
    history: Sequence[HistoryRow]


class ReportRow(TypedDict):
    lists: int
    clicks: int
    click_rate: float
    purchases: int
    revenue: float
    id: str


class ReportTotal(TypedDict):
    lists: int
    clicks: int
    click_rate: float
    purchases: int
    revenue: float
    all_revenue: float
    revenue_share: float | None


class RisingParams(TypedDict):
    half_life_days: NotRequired[float | None]


class ScaleReply(TypedDict):
    min: float
    max: float


class ScenarioReply(TypedDict):
    name: str
    options: Mapping[str, Any]


class Scenarios(TypedDict):
    results: Sequence[ScenarioReply]
    built_in: Sequence[ScenarioReply]


class ScoredCandidate(TypedDict):
    id: str | int
    score: float


class Segment(TypedDict):
    id: str
    score: float


class SegmentsReply(TypedDict):
    model: str
    results: Sequence[Segment]
    note: NotRequired[str]


class SequenceParams(TypedDict):
    window: NotRequired[int]
    window_half_life: NotRequired[float]
    history_half_life: NotRequired[float]
    backward: NotRequired[float]
    k: NotRequired[int]


class ServedList(TypedDict):
    list_id: str
    time: str | None
    scenario: str | None
    model: str
    model_version: int
    experiment: str | None
    variant: str | None
    results: Sequence[Place]


class SettingsBody(TypedDict):
    rating_scale: NotRequired[RatingScale | None]
    event_types: NotRequired[Mapping[str, EventRule]]
    item_lifetime: NotRequired[str | int | float | None]
    filter: NotRequired[str | None]
    public_attributes: NotRequired[Sequence[str | int] | None]
    attribution_window: NotRequired[str | int | float]
    product_attribute: NotRequired[str | int | None]
    item_attributes: NotRequired[
        Mapping[str, Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"] | None]
    ]
    user_attributes: NotRequired[
        Mapping[str, Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"] | None]
    ]


class SimilarityMatrix(TypedDict):
    measure: str
    ids: Sequence[str]
    values: Sequence[Sequence[float | None]]
    overlap: Sequence[Sequence[int]]


class SimilarityReply(TypedDict):
    model: str | None
    measure: str
    value: float | None
    overlap: int
    reason: NotRequired[str]


class Stored(TypedDict):
    stored: int
    erased: NotRequired[int]
    duplicates: NotRequired[int]
    new_event_types: NotRequired[Mapping[str, Counting]]


class SvdParams(TypedDict):
    max_rows: NotRequired[int | None]
    factors: NotRequired[int | None]
    center: NotRequired[Literal["none", "baseline", "neutral"]]


class TailPoint(TypedDict):
    items: int
    share: float


class TogetherParams(TypedDict):
    k: NotRequired[int]


class TokenReply(TypedDict):
    token: str
    user: str
    event_types: Sequence[str]
    expires_at: str | None
    guest_secret: NotRequired[str]


class TokenRequest(TypedDict):
    user: NotRequired[str | int | None]
    guest_secret: NotRequired[str | None]
    event_types: NotRequired[Sequence[str | int]]
    expires_in: NotRequired[str | int | float]


class UserBody(TypedDict):
    attributes: NotRequired[Mapping[str, Any] | None]


class UserExport(TypedDict):
    id: str
    exported_at: str | None
    attributes: Mapping[str, Any]
    ratings: Sequence[HistoryRow]
    events: Sequence[HistoryRow]
    factors: Mapping[str, Sequence[float]]
    replaced: Replaced
    lists: Sequence[ServedList]
    impressions: Sequence[Impression]
    fatigue: Sequence[Fatigue]
    outcomes: Sequence[Outcome]
    experiments: Sequence[Participation]


class UserKnnParams(TypedDict):
    max_rows: NotRequired[int | None]
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "evidence"]]
    min_overlap: NotRequired[int]
    shrinkage: NotRequired[float]
    center: NotRequired[Literal["none", "mean", "baseline"]]
    damping: NotRequired[float]
    clip: NotRequired[bool]
    rank_by: NotRequired[Literal["rating", "affinity"]]
    k: NotRequired[int]
    neighborhood: NotRequired[Literal["fixed", "per-item"]]


class UserList(TypedDict):
    list_id: str
    variant: NotRequired[str]
    model: str
    anchor: NotRequired[Anchor]
    results: Sequence[Recommendation]
    next_cursor: NotRequired[str]
    note: NotRequired[str]
    user: str


class UserListPage(TypedDict):
    results: Sequence[UserList]
    next_cursor: NotRequired[str]


class UserReply(TypedDict):
    id: str
    title: NotRequired[str]
    attributes: Mapping[str, Any]
    mean: float | None
    ratings: int
    events: int


class VariantResult(TypedDict):
    id: str
    users: int
    value: float
    lift: Lift


class RecommendForUserQuery(TypedDict):
    scenario: NotRequired[str]
    cursor: NotRequired[str]
    preview: NotRequired[bool]
    fields: NotRequired[Sequence[str]]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str]]
    pin: NotRequired[Sequence[str]]
    diversity: NotRequired[float]
    max_per: NotRequired[str]
    model: NotRequired[str]
    item: NotRequired[str]
    based_on: NotRequired[Literal["user", "item", "history", "favorite"]]
    q: NotRequired[str]
    include_seen: NotRequired[bool]
    only_seen: NotRequired[bool]
    explore: NotRequired[float]
    explain: NotRequired[bool]


class RecommendByQueryQuery(TypedDict):
    scenario: NotRequired[str]
    cursor: NotRequired[str]
    preview: NotRequired[bool]
    fields: NotRequired[Sequence[str]]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str]]
    pin: NotRequired[Sequence[str]]
    diversity: NotRequired[float]
    max_per: NotRequired[str]
    model: NotRequired[str]
    item: NotRequired[str]
    based_on: NotRequired[Literal["user", "item", "history", "favorite"]]
    q: NotRequired[str]
    include_seen: NotRequired[bool]
    only_seen: NotRequired[bool]
    explore: NotRequired[float]
    explain: NotRequired[bool]
    user: NotRequired[str]


class ItemAudienceQuery(TypedDict):
    fields: NotRequired[Sequence[str]]
    model: NotRequired[str]
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "attributes"]]
    min_overlap: NotRequired[int]
    n: NotRequired[int]
    include_seen: NotRequired[bool]


class PredictForUserQuery(TypedDict):
    fields: NotRequired[Sequence[str]]
    model: NotRequired[str]
    explain: NotRequired[bool]
    item: Sequence[str]


class ItemNeighborsQuery(TypedDict):
    scenario: NotRequired[str]
    cursor: NotRequired[str]
    preview: NotRequired[bool]
    fields: NotRequired[Sequence[str]]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str]]
    pin: NotRequired[Sequence[str]]
    diversity: NotRequired[float]
    max_per: NotRequired[str]
    model: NotRequired[str]
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "attributes"]]
    min_overlap: NotRequired[int]
    user: NotRequired[str]


class UserNeighborsQuery(TypedDict):
    fields: NotRequired[Sequence[str]]
    model: NotRequired[str]
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "attributes"]]
    min_overlap: NotRequired[int]
    n: NotRequired[int]


class ItemSimilarityQuery(TypedDict):
    model: NotRequired[str]
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "attributes"]]
    min_overlap: NotRequired[int]


class UserSimilarityQuery(TypedDict):
    model: NotRequired[str]
    measure: NotRequired[str]
    on: NotRequired[Literal["ratings", "attributes"]]
    min_overlap: NotRequired[int]


class UserProfileQuery(TypedDict):
    model: NotRequired[str]
    n: NotRequired[int]


class ItemProfileQuery(TypedDict):
    model: NotRequired[str]
    n: NotRequired[int]


class SimilarityMatrixQuery(TypedDict):
    format: NotRequired[Literal["json", "csv"]]


AddEventsRequest: TypeAlias = Sequence[Event]


class DeleteEventsQuery(TypedDict):
    user: NotRequired[str]
    item: NotRequired[str]
    type: NotRequired[str]
    order: NotRequired[str]
    since: NotRequired[datetime | str]
    until: NotRequired[datetime | str]


class UserHistoryQuery(TypedDict):
    n: NotRequired[int]
    cursor: NotRequired[int]


class ListItemsQuery(TypedDict):
    q: NotRequired[str]
    n: NotRequired[int]
    cursor: NotRequired[int]


class DeleteItemQuery(TypedDict):
    purge: NotRequired[bool]


class ListUsersQuery(TypedDict):
    q: NotRequired[str]
    n: NotRequired[int]
    cursor: NotRequired[int]


class UserSegmentsQuery(TypedDict):
    by: str
    n: NotRequired[int]
    filter: NotRequired[str]
    model: NotRequired[str]


class PutConfigQuery(TypedDict):
    dry_run: NotRequired[bool]


class ImportFileQuery(TypedDict):
    wait: NotRequired[bool]
    id_column: NotRequired[str]
    user_column: NotRequired[str]
    item_column: NotRequired[str]
    value_column: NotRequired[str]
    time_column: NotRequired[str]
    type_column: NotRequired[str]
    order_column: NotRequired[str]
    title_column: NotRequired[str]
    price_column: NotRequired[str]
    list_id_column: NotRequired[str]
    event_id_column: NotRequired[str]
    user: NotRequired[str]
    event_type: NotRequired[str]
    known_export: NotRequired[bool]
    header: NotRequired[bool]
    date_order: NotRequired[Literal["dmy", "mdy"]]
    decimal: NotRequired[Literal["point", "comma"]]
    delimiter: NotRequired[str]
    encoding: NotRequired[str]
    missing: NotRequired[str]
    layout: NotRequired[
        Literal["long", "user-rows", "item-rows", "baskets", "item-blocks", "user-blocks", "properties"]
    ]
    sheet: NotRequired[str]
    range: NotRequired[str]
    mode: NotRequired[Literal["merge", "snapshot"]]
    force: NotRequired[bool]
    strict: NotRequired[bool]
    dry_run: NotRequired[bool]
    kind: Literal["ratings", "events", "items", "users"]
    filename: NotRequired[str]


class PreviewFileQuery(TypedDict):
    id_column: NotRequired[str]
    user_column: NotRequired[str]
    item_column: NotRequired[str]
    value_column: NotRequired[str]
    time_column: NotRequired[str]
    type_column: NotRequired[str]
    order_column: NotRequired[str]
    title_column: NotRequired[str]
    price_column: NotRequired[str]
    list_id_column: NotRequired[str]
    event_id_column: NotRequired[str]
    user: NotRequired[str]
    event_type: NotRequired[str]
    known_export: NotRequired[bool]
    header: NotRequired[bool]
    date_order: NotRequired[Literal["dmy", "mdy"]]
    decimal: NotRequired[Literal["point", "comma"]]
    delimiter: NotRequired[str]
    encoding: NotRequired[str]
    missing: NotRequired[str]
    layout: NotRequired[
        Literal["long", "user-rows", "item-rows", "baskets", "item-blocks", "user-blocks", "properties"]
    ]
    sheet: NotRequired[str]
    range: NotRequired[str]
    mode: NotRequired[Literal["merge", "snapshot"]]
    force: NotRequired[bool]
    strict: NotRequired[bool]
    dry_run: NotRequired[bool]
    kind: Literal["ratings", "events", "items", "users"]
    filename: NotRequired[str]


class LoadDemoQuery(TypedDict):
    wait: NotRequired[bool]


class PutModelQuery(TypedDict):
    wait: NotRequired[bool]


class ListFeaturesQuery(TypedDict):
    q: NotRequired[str]
    n: NotRequired[int]
    cursor: NotRequired[int]


class TrainQuery(TypedDict):
    wait: NotRequired[bool]


class GetFactorsQuery(TypedDict):
    form: NotRequired[Literal["explicit", "folded"]]


class PutFactorsQuery(TypedDict):
    wait: NotRequired[bool]
    center: NotRequired[Literal["none", "baseline", "neutral"]]


class FactorItemsQuery(TypedDict):
    fields: NotRequired[Sequence[str]]
    n: NotRequired[int]
    order: NotRequired[Literal["desc", "asc"]]


class FactorMapQuery(TypedDict):
    fields: NotRequired[Sequence[str]]
    x: NotRequired[int]
    y: NotRequired[int]
    n: NotRequired[int]


class EvaluateQuery(TypedDict):
    wait: NotRequired[bool]


class ListEvaluationsQuery(TypedDict):
    n: NotRequired[int]
    cursor: NotRequired[int]


class ExportQuery(TypedDict):
    since: NotRequired[datetime | str]
    until: NotRequired[datetime | str]
    scenario: NotRequired[str]
    cursor: NotRequired[str]
    preview: NotRequired[bool]
    fields: NotRequired[Sequence[str]]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str]]
    pin: NotRequired[Sequence[str]]
    diversity: NotRequired[float]
    max_per: NotRequired[str]
    model: NotRequired[str]
    item: NotRequired[str]
    based_on: NotRequired[Literal["user", "item", "history", "favorite"]]
    q: NotRequired[str]
    include_seen: NotRequired[bool]
    only_seen: NotRequired[bool]
    explore: NotRequired[float]
    explain: NotRequired[bool]
    format: NotRequired[Literal["csv", "jsonl", "parquet"]]


class GetReportQuery(TypedDict):
    since: NotRequired[datetime | str]
    until: NotRequired[datetime | str]
    by: NotRequired[Literal["scenario", "model", "source", "position", "day"]]
    format: NotRequired[Literal["json", "csv"]]


class Applied(TypedDict):
    dry_run: bool
    created: bool
    changes: Sequence[Change]
    job: str | None


class AudienceReply(TypedDict):
    model: str | None
    results: Sequence[Ranked]


class BulkRequest(TypedDict):
    fields: NotRequired[Sequence[str] | str]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str | int]]
    pin: NotRequired[Sequence[str | int]]
    diversity: NotRequired[float]
    max_per: NotRequired[Mapping[str, int] | str]
    model: NotRequired[str]
    item: NotRequired[str | int | None]
    based_on: NotRequired[Literal["user", "item", "history", "favorite"] | None]
    q: NotRequired[str]
    include_seen: NotRequired[bool]
    only_seen: NotRequired[bool]
    explore: NotRequired[float]
    explain: NotRequired[bool]
    boosts: NotRequired[Sequence[BoostRule]]
    candidates: NotRequired[Sequence[str | int | ScoredCandidate] | None]
    users: Sequence[str | int]
    scenario: NotRequired[str | None]


class Comparison(TypedDict):
    best: str
    differences: Mapping[str, Difference]
    summary: str


class DatasetReply(TypedDict):
    name: str
    counts: Counts
    rating_scale: ScaleReply | None
    inferred_rating_scale: ScaleReply | None
    item_lifetime: str | float | None
    filter: str | None
    public_attributes: Sequence[str] | None
    attribution_window: str | float
    product_attribute: str | None
    popularity_half_life_days: float | None
    event_types: Mapping[str, Mapping[str, Any]]
    item_attributes: Mapping[str, Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"]]
    user_attributes: Mapping[str, Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"]]
    created_at: str
    inferred: Mapping[str, Mapping[str, Any]]


class Datasets(TypedDict):
    results: Sequence[DatasetReply]
    access: Access


class DeclaredSettings(TypedDict):
    rating_scale: NotRequired[RatingScale | None]
    event_types: NotRequired[Mapping[str, EventRule]]
    item_lifetime: NotRequired[str | int | float | None]
    filter: NotRequired[str | None]
    public_attributes: NotRequired[Sequence[str | int] | None]
    attribution_window: NotRequired[str | int | float]
    product_attribute: NotRequired[str | int | None]
    item_attributes: NotRequired[
        Mapping[str, Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"] | None]
    ]
    user_attributes: NotRequired[
        Mapping[str, Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"] | None]
    ]


class Evaluation(TypedDict):
    id: str
    created_at: str
    protocol: Mapping[str, Any]
    results: Sequence[ModelResult]
    comparison: NotRequired[Comparison]
    skipped: Mapping[str, str]


class EvaluationJob(TypedDict):
    id: str
    kind: Literal["import", "train", "model", "evaluation", "spark"]
    status: Literal["running", "done", "failed"]
    progress: float
    error: NotRequired[Mapping[str, Any] | None]
    created_at: str | None
    finished_at: str | None
    result: Evaluation | None


class EvaluationPage(TypedDict):
    results: Sequence[Evaluation]
    next_cursor: NotRequired[str]


class Experiment(TypedDict):
    name: str
    scenario: str
    variants: Mapping[str, Mapping[str, Any]]
    shares: Mapping[str, float]
    goal: Literal["clicks", "purchases", "revenue"]
    design: Literal["split", "interleave"]
    state: Literal["running", "finished"]
    started_at: str
    finished_at: str | None
    kept: str | None
    results: Sequence[VariantResult]
    winner: str | None
    summary: str
    days_left: float | None
    warning: NotRequired[str]


class FactorMap(TypedDict):
    singular_values: Sequence[float]
    results: Sequence[Placed]


class FeaturePage(TypedDict):
    results: Sequence[FeatureRow]
    next_cursor: NotRequired[str]


class HistoryPage(TypedDict):
    results: Sequence[HistoryRow]
    next_cursor: NotRequired[str]


class ImportJob(TypedDict):
    id: str
    kind: Literal["import", "train", "model", "evaluation", "spark"]
    status: Literal["running", "done", "failed"]
    progress: float
    error: NotRequired[Mapping[str, Any] | None]
    created_at: str | None
    finished_at: str | None
    result: ImportResult | None


class ItemNeighbors(TypedDict):
    model: str | None
    measure: str
    results: Sequence[Neighbor]
    next_cursor: NotRequired[str]
    list_id: str
    variant: NotRequired[str]


class KeyPage(TypedDict):
    results: Sequence[KeyReply]
    next_cursor: NotRequired[str]


class ListRequest(TypedDict):
    scenario: NotRequired[str | None]
    cursor: NotRequired[str]
    preview: NotRequired[bool]
    fields: NotRequired[Sequence[str] | str]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str | int]]
    pin: NotRequired[Sequence[str | int]]
    diversity: NotRequired[float]
    max_per: NotRequired[Mapping[str, int] | str]
    model: NotRequired[str]
    item: NotRequired[str | int | None]
    based_on: NotRequired[Literal["user", "item", "history", "favorite"] | None]
    q: NotRequired[str]
    include_seen: NotRequired[bool]
    only_seen: NotRequired[bool]
    explore: NotRequired[float]
    explain: NotRequired[bool]
    boosts: NotRequired[Sequence[BoostRule]]
    candidates: NotRequired[Sequence[str | int | ScoredCandidate] | None]
    user: NotRequired[str | int | None]
    history: NotRequired[Sequence[HistoryEntry]]


class ModelDefinition(TypedDict):
    algorithm: Literal[
        "popular",
        "content",
        "user-knn",
        "item-knn",
        "svd",
        "imported",
        "biased-mf",
        "als",
        "ease",
        "sequence",
        "next-item",
        "together",
        "repeat",
        "rising",
        "newest",
        "blend",
    ]
    params: NotRequired[
        PopularParams
        | ContentParams
        | UserKnnParams
        | ItemKnnParams
        | SvdParams
        | ImportedParams
        | BiasedMfParams
        | AlsParams
        | EaseParams
        | SequenceParams
        | NextItemParams
        | TogetherParams
        | RepeatParams
        | RisingParams
        | NewestParams
        | BlendParams
    ]
    preset: NotRequired[Literal["textbook"] | None]


class ModelPage(TypedDict):
    results: Sequence[ModelReply]
    next_cursor: NotRequired[str]


class Page(TypedDict):
    rows: Sequence[Recommendations]


class PageRow(TypedDict):
    scenario: NotRequired[str | None]
    cursor: NotRequired[str]
    preview: NotRequired[bool]
    fields: NotRequired[Sequence[str] | str]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str | int]]
    pin: NotRequired[Sequence[str | int]]
    diversity: NotRequired[float]
    max_per: NotRequired[Mapping[str, int] | str]
    model: NotRequired[str]
    item: NotRequired[str | int | None]
    based_on: NotRequired[Literal["user", "item", "history", "favorite"] | None]
    q: NotRequired[str]
    include_seen: NotRequired[bool]
    only_seen: NotRequired[bool]
    explore: NotRequired[float]
    explain: NotRequired[bool]
    boosts: NotRequired[Sequence[BoostRule]]
    candidates: NotRequired[Sequence[str | int | ScoredCandidate] | None]


class PredictionReply(TypedDict):
    title: NotRequired[str]
    attributes: NotRequired[Mapping[str, Any]]
    user: str
    item: str
    score: float
    rating: float | None
    source: str
    reasons: NotRequired[Sequence[ReasonReply]]


class Predictions(TypedDict):
    model: str
    results: Sequence[PredictionReply]


class Report(TypedDict):
    by: Literal["scenario", "model", "source", "position", "day"]
    results: Sequence[ReportRow]
    total: ReportTotal
    note: NotRequired[str]


class Scenario(TypedDict):
    fields: NotRequired[Sequence[str] | str]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str | int]]
    pin: NotRequired[Sequence[str | int]]
    diversity: NotRequired[float]
    max_per: NotRequired[Mapping[str, int] | str]
    model: NotRequired[str]
    item: NotRequired[str | int | None]
    based_on: NotRequired[Literal["user", "item", "history", "favorite"] | None]
    q: NotRequired[str]
    include_seen: NotRequired[bool]
    only_seen: NotRequired[bool]
    explore: NotRequired[float]
    explain: NotRequired[bool]
    boosts: NotRequired[Sequence[BoostRule]]
    candidates: NotRequired[Sequence[str | int | ScoredCandidate] | None]


class ScenarioBody(TypedDict):
    fields: NotRequired[Sequence[str] | str]
    n: NotRequired[int]
    filter: NotRequired[str]
    exclude: NotRequired[Sequence[str | int]]
    pin: NotRequired[Sequence[str | int]]
    diversity: NotRequired[float]
    max_per: NotRequired[Mapping[str, int] | str]
    model: NotRequired[str]
    item: NotRequired[str | int | None]
    based_on: NotRequired[Literal["user", "item", "history", "favorite"] | None]
    q: NotRequired[str]
    include_seen: NotRequired[bool]
    only_seen: NotRequired[bool]
    explore: NotRequired[float]
    explain: NotRequired[bool]
    boosts: NotRequired[Sequence[BoostRule]]
    candidates: NotRequired[Sequence[str | int | ScoredCandidate] | None]


class Statistics(TypedDict):
    ratings: Sequence[RatingCount]
    event_types: Mapping[str, int]
    period: str | None
    activity: Sequence[PeriodCount]
    long_tail: Sequence[TailPoint]


class Config(TypedDict):
    settings: NotRequired[DeclaredSettings | None]
    models: NotRequired[Mapping[str, ModelDefinition] | None]
    scenarios: NotRequired[Mapping[str, Scenario] | None]
    inferred_types: NotRequired[
        Mapping[
            Literal["users", "items"],
            Mapping[str, Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"]],
        ]
    ]


class ExperimentBody(TypedDict):
    scenario: str
    variants: Mapping[str, Scenario]
    shares: NotRequired[Mapping[str, float] | Sequence[float] | None]
    goal: NotRequired[Literal["clicks", "purchases", "revenue"]]
    design: NotRequired[Literal["split", "interleave"]]


class PageRequest(TypedDict):
    user: NotRequired[str | int | None]
    history: NotRequired[Sequence[HistoryEntry]]
    item: NotRequired[str | int | None]
    rows: Sequence[PageRow]
