import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from toolmod import StoreUnavailable
from toolmod.runtime.stores.memory import MemoryStore


@pytest.fixture
def store():
    return MemoryStore(1_000_000)


def test_values_are_json_copies(store):
    value = {"a": [1, None, "é\ud800"]}
    store.set("test:k", value)
    value["a"].clear()
    store.get("test:k")["a"].clear()
    assert store.get("test:k") == {"a": [1, None, "é\ud800"]}
    store.delete("test:k")
    store.delete("test:k")
    assert store.get("test:k") is None


def test_a_value_expires(store):
    store.set("test:brief", 1, ttl_seconds=0.01)
    store.increment("test:count", ttl_seconds=0.01)
    store.set("test:lasting", 1, ttl_seconds=600)
    time.sleep(0.05)
    assert [store.get(f"test:{key}") for key in ("brief", "count", "lasting")] == [None, None, 1]


def test_counting_and_admitting_are_atomic(store):
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(store.increment, ["test:n"] * 200)) == list(range(1, 201))
        waits = list(pool.map(lambda _: store.admit("rate:k", 20, 600), range(200)))
    assert (store.get("test:n"), waits.count(0)) == (200, 20)
    assert 0 < max(waits) <= 600


def test_only_an_integer_can_be_incremented(store):
    store.set("test:k", "text")
    with pytest.raises(TypeError):
        store.increment("test:k")


@pytest.mark.anyio
async def test_the_async_twins_reach_the_same_values(store):
    await store.aset("test:k", 1)
    assert await store.aincrement("test:k", 2) == await store.aget("test:k") == 3
    await store.adelete("test:k")
    assert (store.get("test:k"), await store.aadmit("rate:k", 1, 1)) == (None, 0)


def test_a_full_memory_store_forgets_only_the_least_used_of_the_same_kind():
    store = MemoryStore(10_000)
    store.set("state:mine", 1)
    for number in range(100):
        store.set(f"cache:{number}", "x" * 1000)
        store.get("cache:0")
    kept = [number for number in range(100) if store.get(f"cache:{number}")]
    assert (kept, store.get("state:mine")) == ([0, *range(93, 100)], 1)
    with pytest.raises(StoreUnavailable, match=r"Limits\.store_bytes"):
        store.set("cache:huge", "x" * 10_000)
