"""Two replicas on PostgreSQL share one list log."""

from tests.support.client import Dataset
from tests.support.servers import eventually
from tests.support.shops import open_shop


def test_replicas_agree_on_variants_credits_and_fatigue(replica):
    one, other = (Dataset(replica(name).client, "shop") for name in ("one", "other"))
    open_shop(one).call("PUT", "/scenarios/row", {"n": 1})
    variants = {"control": {"pin": ["tea"]}, "other": {"pin": ["fan"]}}
    one.call("PUT", "/experiments/trial", {"scenario": "row", "variants": variants, "goal": "clicks"})

    def lists(shop, users):
        return shop.call("POST", "/recommendations/bulk", {"users": users, "scenario": "row"})["results"]

    users = [f"u{k}" for k in range(60)]
    given = [[each["variant"] for each in lists(shop, users)] for shop in (one, other)]
    assert given[0] == given[1] and set(given[0]) == set(variants)

    # The clicks come before the first replica has had time to log their lists. One names its list, and one does not.
    named, unnamed = (
        {"user": each["user"], "item": each["results"][0]["id"], "type": "click", "list_id": each["list_id"]}
        for each in lists(one, ["ann", "bob"])
    )
    other.events(named, unnamed | {"list_id": None})
    eventually(lambda: other.get("/reports")["total"]["clicks"] == 2, seconds=5)
    results = other.results("/experiments/trial")
    assert sum(each["users"] for each in results) == 62
    assert round(sum(each["users"] * each["value"] for each in results)) == 2

    members = [f"member{k}" for k in range(8)]
    for guest, member in zip(users, members, strict=False):
        one.call("POST", f"/users/{member}/merge", {"guest": guest})
    eventually(lambda: [each["variant"] for each in lists(other, members)] == given[0][:8], seconds=5)

    before = other.top("c0", model="popular")
    one.events(*[{"user": "c0", "item": before[0], "type": "impression"}] * 10)
    eventually(lambda: other.top("c0", model="popular")[0] != before[0], seconds=5)
    assert other.top("c0", model="popular") == one.top("c0", model="popular")
    assert one.call("DELETE", "/events", type="impression") == {"deleted": 10}
    eventually(lambda: other.top("c0", model="popular") == before, seconds=5)
