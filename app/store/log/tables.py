"""The list log's schema. A change here needs a migration.

The log has a write lock of its own, and with SQLite a file of its own. Here `dataset` is the dataset's `uid` as a
number, and `person` is a hash of a user's id, or 0 for nobody.
"""

from sqlalchemy import (
    BigInteger,
    Double,
    Index,
    Integer,
    SmallInteger,
    Table,
    Text,
)

from app.store.tables import MAIN, metadata, primary, required

# How far each dataset's events have been credited to lists.
log_cursors = Table(
    "log_cursors",
    metadata,
    primary("dataset", BigInteger),
    # Events from this time on are outcomes.
    required("began_at", BigInteger),
    # As in `datasets`.
    required("version", BigInteger),
    required("arrivals", BigInteger),
    required("erasures", BigInteger),
    # How many rows the dataset has in `log_lists` and in `log_impressions`.
    required("lists", BigInteger),
    required("impressions", BigInteger),
)

# Users whose events have yet to be credited, since too many changed at once.
log_backlog = Table(
    "log_backlog",
    metadata,
    primary("dataset", BigInteger),
    primary("user", Integer),
    sqlite_with_rowid=False,
)

# The ids behind the hashes. They are in this table alone, so that an erasure can rewrite it.
log_people = Table(
    "log_people",
    metadata,
    primary("dataset", BigInteger),
    primary("person", BigInteger),
    required("user", Text),
    sqlite_with_rowid=False,
)

log_lists = Table(
    "log_lists",
    metadata,
    primary("dataset", BigInteger),
    # The time in its high bits.
    primary("id", BigInteger),
    required("person", BigInteger),
    # Each is '' where there is none.
    required("scenario", Text),
    required("model", Text),
    required("model_version", BigInteger),
    required("experiment", Text),
    required("variant", Text),
    # JSON: the positions of the items, in the order served.
    required("items", Text),
    # JSON, or '' for a first page that the model made by itself. See `log.lists.Details`.
    required("details", Text),
    Index("log_lists_by_person", "dataset", "person", "id"),
    sqlite_with_rowid=False,
)

# How many lists of each shape were served in each hour since 1970. These outlast the lists themselves.
log_counts = Table(
    "log_counts",
    metadata,
    primary("dataset", BigInteger),
    primary("hour", Integer),
    primary("scenario", Text),
    primary("model", Text),
    # The lists' distinct sources, parted by spaces, and their first and last positions.
    primary("sources", Text),
    primary("first", Integer),
    primary("last", Integer),
    required("lists", BigInteger),
    sqlite_with_rowid=False,
)

# Each click and purchase since the log began, with the place in a list that it is credited to, if any.
log_outcomes = Table(
    "log_outcomes",
    metadata,
    primary("dataset", BigInteger),
    # As in `interactions`. The demo's simulated shoppers are not there, and have negative numbers.
    primary("user", Integer),
    primary("item", Integer),
    primary("arrival", BigInteger),
    required("type", SmallInteger),
    required("person", BigInteger),
    # The latest that it can have happened, where the time is given only to the second, the minute or the day.
    required("time", BigInteger),
    # After refunds.
    required("revenue", Double),
    # 0 if it is credited to no list, and then the others are blank too.
    required("list_id", BigInteger),
    required("scenario", Text),
    required("model", Text),
    required("source", Text),
    required("position", Integer),
    required("experiment", Text),
    required("variant", Text),
    Index("log_outcomes_by_list", "dataset", "list_id"),
    Index("log_outcomes_by_time", "dataset", "time"),
    sqlite_with_rowid=False,
)

log_participants = Table(
    "log_participants",
    metadata,
    primary("dataset", BigInteger),
    primary("person", BigInteger),
    # The experiment's name, a slash and a random id.
    primary("experiment", Text),
    required("variant", Text),
    required("joined_at", BigInteger),
    # When they took the place of the guest that they had been, whose variant they keep. Otherwise 0.
    required("merged_at", BigInteger),
    Index("log_participants_by_merge", "merged_at"),
    sqlite_with_rowid=False,
)

log_impressions = Table(
    "log_impressions",
    metadata,
    primary("dataset", BigInteger),
    primary("person", BigInteger),
    primary("item", Integer),
    # A hash of what tells it from a retry: its id, or else its order or its time.
    primary("mark", BigInteger),
    required("time", BigInteger),
    required("list_id", BigInteger),
    Index("log_impressions_by_time", "dataset", "time"),
    sqlite_with_rowid=False,
)

# The decayed count of each person's impressions of each item, as of the last one.
log_fatigue = Table(
    "log_fatigue",
    metadata,
    primary("dataset", BigInteger),
    primary("person", BigInteger),
    primary("item", Integer),
    required("count", Double),
    required("time", BigInteger),
    # When the row last changed, if its count has ever been high enough to matter to a list. Otherwise 0.
    required("tired_at", BigInteger),
    Index("log_fatigue_by_change", "tired_at"),
    sqlite_with_rowid=False,
)

# How often each item has been given a place by exploration.
log_trials = Table(
    "log_trials",
    metadata,
    primary("dataset", BigInteger),
    primary("item", Integer),
    required("places", BigInteger),
    sqlite_with_rowid=False,
)

LOG = [table for table in metadata.sorted_tables if table not in MAIN]
