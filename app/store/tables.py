"""The schema. A change here needs a migration.

Each write raises its dataset's `version` and sets it on the users and items that it touches. Those versions are the
change log: `WHERE version > v` is all that a process at version v has missed, however long ago that was.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
)

metadata = MetaData()


def _required(name: str, type_: Any) -> Column[Any]:
    return Column(name, type_, nullable=False)


def _key(name: str, type_: Any) -> Column[Any]:
    return Column(name, type_, primary_key=True, autoincrement=False)


datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("name", Text),
    # Files are kept under this, since a deleted name can come back.
    _required("uid", Text),
    _required("settings", JSON),
    _required("attribute_types", JSON),
    # Names by type index. The first is "rating", and a blank one is free for the next new type.
    _required("event_types", JSON),
    _required("scenarios", JSON),
    _required("created_at", BigInteger),
    _required("version", BigInteger),
    # The version of the last change to the data or the settings; publishing a model is not one.
    _required("data_version", BigInteger),
    # The next positions, which are never reused.
    _required("users", Integer),
    _required("items", Integer),
    _required("arrivals", BigInteger),
    _required("last_arrival_time", BigInteger),
    # Running totals of rows stored or removed and of items changed, and the last import or change of settings.
    _required("row_edits", BigInteger),
    _required("item_edits", BigInteger),
    _required("bulk_version", BigInteger),
    _required("bulk_at", BigInteger),
    Column("snapshot", Text),
    _required("snapshot_version", BigInteger),
    Column("last_training", JSON(none_as_null=True)),
    # A random number for the write that made this version. See `writes`.
    _required("write_id", BigInteger),
    # How many users have been erased.
    _required("erasures", BigInteger),
    # The time of the first import or change of settings that no training has covered.
    _required("bulk_since", BigInteger),
    # Whether it holds the bundled films, as `serve --demo` loaded them, and no file has been imported into it since.
    _required("is_demo", Boolean),
    # By side, the attributes whose types were given in the settings.
    _required("declared_attributes", JSON),
    # By name: what each experiment compares, and the results of those that have finished.
    _required("experiments", JSON),
    Index("datasets_by_name", "name", unique=True),
    sqlite_autoincrement=True,
)

# A dataset's recent versions before the current one. After a failover or a restore a version's number can be given
# out again, and only its `write_id` tells a process that what it has read is no longer part of the database.
writes = Table(
    "writes",
    metadata,
    _key("dataset", Integer),
    _key("version", BigInteger),
    _required("write_id", BigInteger),
    sqlite_with_rowid=False,
)

# What keeps an erased user's old data from coming back. It holds hashes and a time, and no id.
erasures = Table(
    "erasures",
    metadata,
    _key("dataset", Integer),
    # Of the user's id.
    _key("digest", Text),
    _required("erased_at", BigInteger),
    # Of the user's id with each of their orders, and with each of their times that lay ahead.
    _required("row_digests", JSON),
    Index("erasures_by_time", "dataset", "erased_at"),
)

users = Table(
    "users",
    metadata,
    _key("dataset", Integer),
    _key("position", Integer),
    # A person has a key, and an anonymous basket its order's id. An erased user has neither.
    Column("key", Text),
    Column("basket", Text),
    _required("attributes", JSON),
    _required("version", BigInteger),
    # The last version at which they lost rows, or took over a guest's. Their outcomes are then worked out afresh.
    Column("rewritten_version", BigInteger),
    # The version that created it, and by field the version that has written it since. See `records.set_attributes`.
    _required("created_version", BigInteger),
    Column("stamps", JSON(none_as_null=True)),
    Index("users_by_key", "dataset", "key", unique=True),
    Index("users_by_basket", "dataset", "basket", unique=True),
    Index("users_by_version", "dataset", "version"),
)

items = Table(
    "items",
    metadata,
    _key("dataset", Integer),
    _key("position", Integer),
    _required("key", Text),
    _required("attributes", JSON),
    _required("hidden", Boolean),
    _required("withdrawn", Boolean),
    _required("deleted", Boolean),
    Column("available_from", BigInteger),
    Column("expires_at", BigInteger),
    _required("created_at", BigInteger),
    # The dataset's count of arrivals when the item was created.
    _required("arrivals", BigInteger),
    _required("version", BigInteger),
    # As in `users`.
    _required("created_version", BigInteger),
    Column("stamps", JSON(none_as_null=True)),
    # The import that created it has been undone. It counts as deleted, but any write that names it creates it anew.
    _required("removed", Boolean),
    Index("items_by_key", "dataset", "key", unique=True),
    Index("items_by_version", "dataset", "version"),
)

interactions = Table(
    "interactions",
    metadata,
    _key("dataset", Integer),
    _key("user", Integer),
    _key("item", Integer),
    _key("type", SmallInteger),
    # Events of one user, item and type differ by `order` or, where that is '', by their time, which `stamp` then holds.
    # A rating has '' and 0.
    # No part of the key is NULL, which would let an undated row in twice.
    _key("order", Text),
    _key("stamp", BigInteger),
    _required("value", Double),
    _required("time", BigInteger),
    # Breaks ties in time.
    _required("arrival", BigInteger),
    # The price of one unit.
    Column("price", Double),
    # The list that the caller says led to it. It is negative if a token said so, which counts for its own lists only.
    Column("list_id", BigInteger),
    sqlite_with_rowid=False,
)


def _journal_of(table: Table, **options: Any) -> Table:
    """A table for earlier copies of this one's rows. `write` is the version that replaced them."""
    dataset, *others = (
        _key(column.name, column.type) if column.primary_key else Column(column.name, column.type) for column in table.c
    )
    return Table(f"replaced_{table.name}", metadata, dataset, _key("write", BigInteger), *others, **options)


replaced_users, replaced_items = _journal_of(users), _journal_of(items)
replaced_interactions = _journal_of(interactions, sqlite_with_rowid=False)

# The recent imports.
imports = Table(
    "imports",
    metadata,
    _key("dataset", Integer),
    _key("version", BigInteger),
    # Its job's, if it had one.
    _required("id", Text),
    # This is also the `arrived_at` of its event ids.
    _required("created_at", BigInteger),
    _required("first_arrival", BigInteger),
    _required("last_arrival", BigInteger),
    # The size of its journal.
    _required("entries", BigInteger),
    Column("undone_version", BigInteger),
    Column("undone_at", BigInteger),
    _required("reports", JSON),
    # See `imports.configuration`.
    _required("before", JSON),
    _required("after", JSON),
)

# With SQLite, the datasets that a long write is changing in steps, and their counters when it began. See `holds`.
holds = Table(
    "holds",
    metadata,
    _key("name", Text),
    _required("id", Integer),
    # The version that the write will have.
    _required("write", BigInteger),
    _required("users", Integer),
    _required("items", Integer),
    _required("arrivals", BigInteger),
    _required("began_at", BigInteger),
)

# The recent events that came with an `id`, so that a retry counts once. `digest` is a hash of the id and the event.
event_ids = Table(
    "event_ids",
    metadata,
    _key("dataset", Integer),
    _key("digest", BigInteger),
    _required("arrived_at", BigInteger),
    Index("event_ids_by_time", "dataset", "arrived_at"),
    sqlite_with_rowid=False,
)

# How far each query of another database has been imported. See `service.data.new_rows`.
bookmarks = Table(
    "bookmarks",
    metadata,
    _key("dataset", Integer),
    # A hash of the query and of its database's address, without any password.
    _key("query", Text),
    # The sorted digests of the rows in the window, 8 bytes each. A query that is read whole has one for all its rows.
    _required("seen", LargeBinary),
    # The value at which the window starts, or NULL for the first row; where it moves next; and when it last moved.
    Column("start", Text),
    Column("next_start", Text),
    _required("moved_at", BigInteger),
    # The columns that the last import understood, by role.
    _required("roles", JSON),
)

# Recent logins, from which the list log learns whose lists a guest's now are. Both are known by their `person` hash.
merges = Table(
    "merges",
    metadata,
    _key("dataset", Integer),
    _key("version", BigInteger),
    _required("guest", BigInteger),
    _required("person", BigInteger),
    _required("merged_at", BigInteger),
    sqlite_with_rowid=False,
)

models = Table(
    "models",
    metadata,
    _key("dataset", Integer),
    _key("name", Text),
    _required("definition", JSON),
    # The published files, what they were trained on, and why the last attempt made none.
    Column("files", Text),
    Column("trained", JSON(none_as_null=True)),
    Column("reason", Text),
    _required("attempted_version", BigInteger),
    # The definition that the files were trained from, and the dataset's counters at that time.
    Column("basis", JSON(none_as_null=True)),
    # The `files`, `trained` and `basis` of the version before.
    Column("previous", JSON(none_as_null=True)),
    # The figures of the last automatic retraining, if it was not published, and since when none has been.
    Column("rejected", JSON(none_as_null=True)),
    # Whether it was rolled back, and is not to be retrained.
    _required("held", Boolean),
)

# Factors that were computed elsewhere. Unlike model files they cannot be rebuilt, so they are kept here.
factors = Table(
    "factors",
    metadata,
    _key("dataset", Integer),
    _key("model", Text),
    # "users" or "items".
    _key("side", Text),
    _key("position", Integer),
    # Little-endian doubles.
    _required("vector", LargeBinary),
)

evaluations = Table(
    "evaluations",
    metadata,
    _key("dataset", Integer),
    _key("id", Text),
    _required("created_at", BigInteger),
    _required("result", JSON),
)

keys = Table(
    "keys",
    metadata,
    _key("id", Text),
    _required("digest", Text),
    Column("name", Text),
    _required("scope", Text),
    # Names, or NULL for all.
    Column("datasets", JSON(none_as_null=True)),
    _required("created_at", BigInteger),
    Index("keys_by_digest", "digest", unique=True),
)

# One row.
installation = Table(
    "installation",
    metadata,
    _key("token_secret", Text),
    # It changes whenever a key is made or revoked.
    _required("keys_version", BigInteger),
    # 0, or a random number while erased rows may still lie in the write-ahead log.
    _required("purge_due", BigInteger),
)

jobs = Table(
    "jobs",
    metadata,
    _key("id", Text),
    # By name: the import that would create a dataset may be refused.
    _required("dataset", Text),
    _required("kind", Text),
    _required("request", JSON),
    _required("status", Text),
    # The process that runs it, or NULL while it waits for the trainer.
    Column("owner", Text),
    # The result, or the problem of a job that failed.
    Column("outcome", JSON(none_as_null=True)),
    _required("created_at", BigInteger),
    Column("finished_at", BigInteger),
    # With SQLite it is in a file, which needs no write lock.
    Column("progress", Double),
    Index("jobs_by_status", "status", "created_at"),
)

# The tables below are the list log. It has a write lock of its own, and with SQLite a file of its own.
# There `dataset` is the dataset's `uid` as a number, and `person` is a hash of a user's id, or 0 for nobody.

# How far each dataset's events have been credited to lists.
log_cursors = Table(
    "log_cursors",
    metadata,
    _key("dataset", BigInteger),
    # Events from this time on are outcomes.
    _required("began_at", BigInteger),
    # As in `datasets`.
    _required("version", BigInteger),
    _required("arrivals", BigInteger),
    _required("erasures", BigInteger),
    # How many rows the dataset has in `log_lists` and in `log_impressions`.
    _required("lists", BigInteger),
    _required("impressions", BigInteger),
)

# Users whose events have yet to be credited, since too many changed at once.
log_backlog = Table(
    "log_backlog",
    metadata,
    _key("dataset", BigInteger),
    _key("user", Integer),
    sqlite_with_rowid=False,
)

# The ids behind the hashes. They are in this table alone, so that an erasure can rewrite it.
log_people = Table(
    "log_people",
    metadata,
    _key("dataset", BigInteger),
    _key("person", BigInteger),
    _required("user", Text),
    sqlite_with_rowid=False,
)

log_lists = Table(
    "log_lists",
    metadata,
    _key("dataset", BigInteger),
    # The time in its high bits.
    _key("id", BigInteger),
    _required("person", BigInteger),
    # Each is '' where there is none.
    _required("scenario", Text),
    _required("model", Text),
    _required("model_version", BigInteger),
    _required("experiment", Text),
    _required("variant", Text),
    # JSON: the positions of the items, in the order served.
    _required("items", Text),
    # JSON, or '' for a first page that the model made by itself. See `log.lists.Details`.
    _required("details", Text),
    Index("log_lists_by_person", "dataset", "person", "id"),
    sqlite_with_rowid=False,
)

# How many lists of each shape were served in each hour since 1970. These outlast the lists themselves.
log_counts = Table(
    "log_counts",
    metadata,
    _key("dataset", BigInteger),
    _key("hour", Integer),
    _key("scenario", Text),
    _key("model", Text),
    # The lists' distinct sources, parted by spaces, and their first and last positions.
    _key("sources", Text),
    _key("first", Integer),
    _key("last", Integer),
    _required("lists", BigInteger),
    sqlite_with_rowid=False,
)

# Each click and purchase since the log began, with the place in a list that it is credited to, if any.
log_outcomes = Table(
    "log_outcomes",
    metadata,
    _key("dataset", BigInteger),
    # As in `interactions`. The demo's simulated shoppers are not there, and have negative numbers.
    _key("user", Integer),
    _key("item", Integer),
    _key("arrival", BigInteger),
    _required("type", SmallInteger),
    _required("person", BigInteger),
    # The latest that it can have happened, where the time is given only to the second, the minute or the day.
    _required("time", BigInteger),
    # After refunds.
    _required("revenue", Double),
    # 0 if it is credited to no list, and then the others are blank too.
    _required("list_id", BigInteger),
    _required("scenario", Text),
    _required("model", Text),
    _required("source", Text),
    _required("position", Integer),
    _required("experiment", Text),
    _required("variant", Text),
    Index("log_outcomes_by_list", "dataset", "list_id"),
    Index("log_outcomes_by_time", "dataset", "time"),
    sqlite_with_rowid=False,
)

log_participants = Table(
    "log_participants",
    metadata,
    _key("dataset", BigInteger),
    _key("person", BigInteger),
    # The experiment's name, a slash and a random id.
    _key("experiment", Text),
    _required("variant", Text),
    _required("joined_at", BigInteger),
    # When they took the place of the guest that they had been, whose variant they keep. Otherwise 0.
    _required("merged_at", BigInteger),
    Index("log_participants_by_merge", "merged_at"),
    sqlite_with_rowid=False,
)

log_impressions = Table(
    "log_impressions",
    metadata,
    _key("dataset", BigInteger),
    _key("person", BigInteger),
    _key("item", Integer),
    # A hash of what tells it from a retry: its id, or else its order or its time.
    _key("mark", BigInteger),
    _required("time", BigInteger),
    _required("list_id", BigInteger),
    Index("log_impressions_by_time", "dataset", "time"),
    sqlite_with_rowid=False,
)

# The decayed count of each person's impressions of each item, as of the last one.
log_fatigue = Table(
    "log_fatigue",
    metadata,
    _key("dataset", BigInteger),
    _key("person", BigInteger),
    _key("item", Integer),
    _required("count", Double),
    _required("time", BigInteger),
    # When the row last changed, if its count has ever been high enough to matter to a list. Otherwise 0.
    _required("tired_at", BigInteger),
    Index("log_fatigue_by_change", "tired_at"),
    sqlite_with_rowid=False,
)

# How often each item has been given a place by exploration.
log_trials = Table(
    "log_trials",
    metadata,
    _key("dataset", BigInteger),
    _key("item", Integer),
    _required("places", BigInteger),
    sqlite_with_rowid=False,
)

LOG = [table for table in metadata.sorted_tables if table.name.startswith("log_")]
MAIN = [table for table in metadata.sorted_tables if table not in LOG]
