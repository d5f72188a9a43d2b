"""The Python client of Likewise. The types of bodies and replies are in `likewise_client.types`."""

from likewise_client._async.client import AsyncLikewise
from likewise_client._frames import to_pandas, to_polars
from likewise_client._sync.client import Likewise
from likewise_client.errors import EventsLost, JobFailed, LikewiseError, NoReply

__all__ = ["AsyncLikewise", "EventsLost", "JobFailed", "Likewise", "LikewiseError", "NoReply", "to_pandas", "to_polars"]
