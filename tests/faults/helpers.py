"""What the fault tests share."""

import sqlite3
from contextlib import closing

from tests.support.servers import eventually


def ratings_file(rows, items=200):
    return "user,item,rating\n" + "".join(f"u{k // items},i{k % items},{1 + k * 7 % 5}\n" for k in range(rows))


def answers(films):
    return [films.results("/users/s0/recommendations", model=name) for name in ("auto", "svd", "item-knn")]


def ended(data, job):
    return eventually(lambda: (now := data.get(f"/jobs/{job['id']}"))["status"] != "running" and now)


def query(home, statement):
    with closing(sqlite3.connect(home / "likewise.db")) as connection:
        return connection.execute(statement).fetchall()


def no_job_runs(home):
    return not query(home, "SELECT id FROM jobs WHERE status = 'running'")


def leftovers(home):
    """What lies in the home besides published and previous arrays, metrics, the fixed locks and one server's lock."""
    named = query(home, "SELECT snapshot FROM datasets UNION SELECT files FROM models")
    named += query(home, "SELECT json_extract(previous, '$.files') FROM models")
    strays = set(home.glob("models/*/*")) - {home / "models" / name for (name,) in named if name}
    processes = list(home.glob("run/process-*.lock"))
    others = {path for path in home.glob("run/**/*") if path.suffix != ".lock" and "metrics" not in path.parts}
    return strays | (others | set(processes[1:])) - {lock.with_suffix("") for lock in processes[:1]}
