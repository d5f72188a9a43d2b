from app.engine.runtime.cache import Cache


class Owner:
    pass


def test_the_cache_keeps_the_latest_values_within_its_bytes():
    cache, owner, built = Cache(100), Owner(), []

    def get(size):
        return cache.get(owner, size, lambda: built.append(size) or bytes(size), len)

    assert [len(get(size)) for size in (40, 50, 40, 30, 40, 50, 500, 500)] == [40, 50, 40, 30, 40, 50, 500, 500]
    assert (built, cache.bytes) == ([40, 50, 30, 50, 500, 500], 90)


def test_a_value_goes_with_its_owner_and_is_never_served_to_the_next_at_that_address():
    cache = Cache(10_000)
    for number in range(100):
        assert cache.get(Owner(), "key", lambda number=number: number, lambda _: 1) == number
    assert cache.bytes == 1
