import random

import numpy as np
import pytest

from app.engine.data import stored_users
from app.engine.data.catalog import Catalog, Item, Since, User, UserIndex
from app.engine.data.stored_users import StoredUsers


@pytest.mark.parametrize("colliding", [False, True])
def test_the_index_agrees_with_a_plain_list_through_edits_erasures_and_snapshots(colliding, monkeypatch):
    if colliding:
        monkeypatch.setattr(stored_users, "_hash", len)
    chance, index, stored, users, unstored = random.Random(0), UserIndex(), StoredUsers.empty(), [], set()
    keys = [f"ü{k}" for k in range(40)]
    for step in range(120):
        touched = set()
        for key in chance.sample(keys, 3) * chance.randint(1, 2):
            position = next((user.position for user in users if user.key == key), len(users))
            user = User(position, key, {"age": step} if chance.random() < 0.5 else {})
            if chance.random() < 0.3:
                user = User(position, None, {}, erased=position < len(users))
            users[position : position + 1] = [user]
            touched.add(position)
        unstored |= touched
        if step % 7 == 0:
            stored, unstored = stored.updated([users[k] for k in sorted(unstored)]), set()
        copied, before = index.copy(), list(index.users)
        rebased = Since(stored, [users[k] for k in sorted(unstored)])
        index.update(rebased if step % 5 == 0 else [users[k] for k in sorted(touched)], {})
        expected = {user.key: user.position for user in users if user.key}
        assert (list(index.users), list(copied.users)) == (users, before)
        assert (dict(index.index), len(index.index)) == (expected, len(expected))
        assert [index.index.get(key) for key in keys] == [expected.get(key) for key in keys]
        assert index.attributes == [user.attributes for user in users]
        assert index.named.tolist() == [user.key is not None for user in users]
        assert index.erased.tolist() == [user.erased for user in users]


def test_nothing_of_an_erased_user_stays_in_the_arrays():
    stored = StoredUsers.empty().updated([User(0, "secret-id", {"town": "secret-town"}), User(1, "b", {})])
    arrays = stored.updated([User(0, None, {}, erased=True)]).arrays
    assert b"secret" not in b"".join(array.tobytes() for array in arrays.values())
    assert arrays["holders"].tolist() == [1]


def test_a_catalog_comes_back_from_its_arrays():
    items = [
        Item(k, f"i{k}", {"price": k / 2, "tags": ["a"]}, deleted=k == 3, expires_at=k or None) for k in range(1500)
    ]
    catalog = Catalog().updated(items, {})
    restored = Catalog.unpacked(catalog.packed())
    assert (list(restored.items), dict(restored.index)) == (items, dict(catalog.index))
    assert (restored.deleted, restored.scheduled) == (1, 1499)
    for name, value in vars(catalog).items():
        assert not isinstance(value, np.ndarray) or np.array_equal(value, getattr(restored, name))
