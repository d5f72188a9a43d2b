"""The schema, but for that of the list log. A change here needs a migration.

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


def required(name: str, type_: Any) -> Column[Any]:
    return Column(name, type_, nullable=False)


def primary(name: str, type_: Any) -> Column[Any]:
    return Column(name, type_, primary_key=True, autoincrement=False)


datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    required("name", Text),
    # Files are kept under this, since a deleted name can come back.
    required("uid", Text),
    required("settings", JSON),
    required("attribute_types", JSON),
    # Names by type index. The first is "rating", and a blank one is free for the next new type.
    required("event_types", JSON),
    required("scenarios", JSON),
    required("created_at", BigInteger),
    required("version", BigInteger),
    # The version of the last change to the data or the settings; publishing a model is not one.
    required("data_version", BigInteger),
    # The next positions, which are never reused.
    required("users", Integer),
    required("items", Integer),
    required("arrivals", BigInteger),
    required("last_arrival_time", BigInteger),
    # Running totals of rows stored or removed and of items changed, and the last import or change of settings.
    required("row_edits", BigInteger),
    required("item_edits", BigInteger),
    required("bulk_version", BigInteger),
    required("bulk_at", BigInteger),
    Column("snapshot", Text),
    required("snapshot_version", BigInteger),
    Column("last_training", JSON(none_as_null=True)),
    # A random number for the write that made this version. See `writes`.
    required("write_id", BigInteger),
    # How many users have been erased.
    required("erasures", BigInteger),
    # The time of the first import or change of settings that no training has covered.
    required("bulk_since", BigInteger),
    # Whether it holds the bundled films, as `serve --demo` loaded them, and no file has been imported into it since.
    required("is_demo", Boolean),
    # By side, the attributes whose types were given in the settings.
    required("declared_attributes", JSON),
    # By name: what each experiment compares, and the results of those that have finished.
    required("experiments", JSON),
    Index("datasets_by_name", "name", unique=True),
    sqlite_autoincrement=True,
)

# A dataset's recent versions before the current one. After a failover or a restore a version's number can be given
# out again, and only its `write_id` tells a process that what it has read is no longer part of the database.
writes = Table(
    "writes",
    metadata,
    primary("dataset", Integer),
    primary("version", BigInteger),
    required("write_id", BigInteger),
    sqlite_with_rowid=False,
)

# What keeps an erased user's old data from coming back. It holds hashes and a time, and no id.
erasures = Table(
    "erasures",
    metadata,
    primary("dataset", Integer),
    # Of the user's id.
    primary("digest", Text),
    required("erased_at", BigInteger),
    # Of the user's id with each of their orders, and with each of their times that lay ahead.
    required("row_digests", JSON),
    Index("erasures_by_time", "dataset", "erased_at"),
)

users = Table(
    "users",
    metadata,
    primary("dataset", Integer),
    primary("position", Integer),
    # A person has a key, and an anonymous basket its order's id. An erased user has neither.
    Column("key", Text),
    Column("basket", Text),
    required("attributes", JSON),
    required("version", BigInteger),
    # The last version at which they lost rows, or took over a guest's. Their outcomes are then worked out afresh.
    Column("rewritten_version", BigInteger),
    # The version that created it, and by field the version that has written it since. See `records.set_attributes`.
    required("created_version", BigInteger),
    Column("stamps", JSON(none_as_null=True)),
    Index("users_by_key", "dataset", "key", unique=True),
    Index("users_by_basket", "dataset", "basket", unique=True),
    Index("users_by_version", "dataset", "version"),
)

items = Table(
    "items",
    metadata,
    primary("dataset", Integer),
    primary("position", Integer),
    required("key", Text),
    required("attributes", JSON),
    required("hidden", Boolean),
    required("withdrawn", Boolean),
    required("deleted", Boolean),
    Column("available_from", BigInteger),
    Column("expires_at", BigInteger),
    required("created_at", BigInteger),
    # The dataset's count of arrivals when the item was created.
    required("arrivals", BigInteger),
    required("version", BigInteger),
    # As in `users`.
    required("created_version", BigInteger),
    Column("stamps", JSON(none_as_null=True)),
    # The import that created it has been undone. It counts as deleted, but any write that names it creates it anew.
    required("removed", Boolean),
    Index("items_by_key", "dataset", "key", unique=True),
    Index("items_by_version", "dataset", "version"),
)

interactions = Table(
    "interactions",
    metadata,
    primary("dataset", Integer),
    primary("user", Integer),
    primary("item", Integer),
    primary("type", SmallInteger),
    # Events of one user, item and type differ by `order` or, where that is '', by their time, which `stamp` then holds.
    # A rating has '' and 0.
    # No part of the key is NULL, which would let an undated row in twice.
    primary("order", Text),
    primary("stamp", BigInteger),
    required("value", Double),
    required("time", BigInteger),
    # Breaks ties in time.
    required("arrival", BigInteger),
    # The price of one unit.
    Column("price", Double),
    # The list that the caller says led to it. It is negative if a token said so, which counts for its own lists only.
    Column("list_id", BigInteger),
    sqlite_with_rowid=False,
)


def _journal_of(table: Table, **options: Any) -> Table:
    """A table for earlier copies of this one's rows. `write` is the version that replaced them."""
    dataset, *others = (
        primary(column.name, column.type) if column.primary_key else Column(column.name, column.type)
        for column in table.c
    )
    return Table(f"replaced_{table.name}", metadata, dataset, primary("write", BigInteger), *others, **options)


replaced_users, replaced_items = _journal_of(users), _journal_of(items)
replaced_interactions = _journal_of(interactions, sqlite_with_rowid=False)

# The recent imports.
imports = Table(
    "imports",
    metadata,
    primary("dataset", Integer),
    primary("version", BigInteger),
    # Its job's, if it had one.
    required("id", Text),
    # This is also the `arrived_at` of its event ids.
    required("created_at", BigInteger),
    required("first_arrival", BigInteger),
    required("last_arrival", BigInteger),
    # The size of its journal.
    required("entries", BigInteger),
    Column("undone_version", BigInteger),
    Column("undone_at", BigInteger),
    required("reports", JSON),
    # See `imports.configuration`.
    required("before", JSON),
    required("after", JSON),
)

# With SQLite, the datasets that a long write is changing in steps, and their counters when it began. See `holds`.
# A deleted dataset has a row here too, until its rows are gone. See `deletions`.
holds = Table(
    "holds",
    metadata,
    primary("name", Text),
    required("id", Integer),
    # The version that the write will have.
    required("write", BigInteger),
    required("users", Integer),
    required("items", Integer),
    required("arrivals", BigInteger),
    required("began_at", BigInteger),
)

# The recent events that came with an `id`, so that a retry counts once. `digest` is a hash of the id and the event.
event_ids = Table(
    "event_ids",
    metadata,
    primary("dataset", Integer),
    primary("digest", BigInteger),
    required("arrived_at", BigInteger),
    Index("event_ids_by_time", "dataset", "arrived_at"),
    sqlite_with_rowid=False,
)

# What was left of each order line that an export has as refunded or cancelled. See `formats.rows.Refund`.
refunds = Table(
    "refunds",
    metadata,
    primary("dataset", Integer),
    # Hashes of the two ids.
    primary("order", BigInteger),
    primary("item", BigInteger),
    # Of the import that told of it.
    primary("version", BigInteger),
    required("value", Double),
    Column("revenue", Double),
    required("holds_until", BigInteger),
    sqlite_with_rowid=False,
)

# How far each query of another database has been imported. See `service.data.new_rows`.
bookmarks = Table(
    "bookmarks",
    metadata,
    primary("dataset", Integer),
    # A hash of the query and of its database's address, without any password.
    primary("query", Text),
    # The sorted digests of the rows in the window, 8 bytes each. A query that is read whole has one for all its rows.
    required("seen", LargeBinary),
    # The value at which the window starts, or NULL for the first row; where it moves next; and when it last moved.
    Column("start", Text),
    Column("next_start", Text),
    required("moved_at", BigInteger),
    # The columns that the last import understood, by role.
    required("roles", JSON),
    # The rows below the window, in ranges: the value before which each ends, and how many rows it had.
    required("ranges", JSON),
    # With PostgreSQL as the source, the window does not move until every transaction before this one has ended.
    required("awaited", BigInteger),
)

# Recent logins, from which the list log learns whose lists a guest's now are. Both are known by their `person` hash.
merges = Table(
    "merges",
    metadata,
    primary("dataset", Integer),
    primary("version", BigInteger),
    required("guest", BigInteger),
    required("person", BigInteger),
    required("merged_at", BigInteger),
    sqlite_with_rowid=False,
)

models = Table(
    "models",
    metadata,
    primary("dataset", Integer),
    primary("name", Text),
    required("definition", JSON),
    # The published files, what they were trained on, and why the last attempt made none.
    Column("files", Text),
    Column("trained", JSON(none_as_null=True)),
    Column("reason", Text),
    required("attempted_version", BigInteger),
    # The definition that the files were trained from, and the dataset's counters at that time.
    Column("basis", JSON(none_as_null=True)),
    # The `files`, `trained` and `basis` of the version before.
    Column("previous", JSON(none_as_null=True)),
    # The figures of the last automatic retraining, if it was not published, and since when none has been.
    Column("rejected", JSON(none_as_null=True)),
    # Whether it was rolled back, and is not to be retrained.
    required("held", Boolean),
)

# Factors that were computed elsewhere. Unlike model files they cannot be rebuilt, so they are kept here.
factors = Table(
    "factors",
    metadata,
    primary("dataset", Integer),
    primary("model", Text),
    # "users" or "items".
    primary("side", Text),
    primary("position", Integer),
    # Little-endian doubles.
    required("vector", LargeBinary),
)

evaluations = Table(
    "evaluations",
    metadata,
    primary("dataset", Integer),
    primary("id", Text),
    required("created_at", BigInteger),
    required("result", JSON),
)

keys = Table(
    "keys",
    metadata,
    primary("id", Text),
    required("digest", Text),
    Column("name", Text),
    required("scope", Text),
    # Names, or NULL for all.
    Column("datasets", JSON(none_as_null=True)),
    required("created_at", BigInteger),
    Index("keys_by_digest", "digest", unique=True),
)

# One row.
installation = Table(
    "installation",
    metadata,
    primary("token_secret", Text),
    # It changes whenever a key is made or revoked.
    required("keys_version", BigInteger),
    # 0, or a random number while erased rows may still lie in the write-ahead log.
    required("purge_due", BigInteger),
)

jobs = Table(
    "jobs",
    metadata,
    primary("id", Text),
    # By name: the import that would create a dataset may be refused.
    required("dataset", Text),
    required("kind", Text),
    required("request", JSON),
    required("status", Text),
    # The process that runs it, or NULL while it waits for the trainer.
    Column("owner", Text),
    # The result, or the problem of a job that failed.
    Column("outcome", JSON(none_as_null=True)),
    required("created_at", BigInteger),
    Column("finished_at", BigInteger),
    # With SQLite it is in a file, which needs no write lock.
    Column("progress", Double),
    Index("jobs_by_status", "status", "created_at"),
)

# The list log adds its tables to the same `metadata`, since one series of migrations makes both.
MAIN = metadata.sorted_tables
