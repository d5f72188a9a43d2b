import gc

from lark import Tree

from app.engine.data.filter_syntax import parse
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


def test_what_was_derived_from_a_deleted_object_goes_without_another_request():
    cache = Cache(10_000)
    cache.get(Owner(), "key", bytes, lambda _: 500)
    cache.drop_orphans()
    assert cache.bytes == 0


def test_distinct_filters_do_not_pile_up():
    def held_after(years):
        for year in years:
            parse(f"year > {year}")
        gc.collect()
        return sum(isinstance(each, Tree) for each in gc.get_objects())

    assert held_after(range(3000)) + 100 > held_after(range(3000, 6000))
