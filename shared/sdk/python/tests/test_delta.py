import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import sealfeed
from sealfeed import delta
from sealfeed.delta import SyncResult, sync


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def rows(lake, key="key"):
    return sorted(pa.table(DeltaTable(lake).scan()).to_pylist(), key=lambda row: row[key])


def test_it_copies_and_then_merges(client, orders, lake, parquet_of):
    feed = orders.fork(orders.name + "-copy", at=1)
    assert sync(feed, lake) == SyncResult(1, written=6, copied=True)
    assert rows(lake) == parquet_of(feed).to_pylist()

    feed.append(orders.read(1), seal=True)
    assert sync(feed, lake) == SyncResult(2, written=1, deleted=1)
    assert rows(lake) == parquet_of(feed).to_pylist()
    assert [entry["operation"] for entry in DeltaTable(lake).history()] == ["MERGE", "WRITE"]

    assert sync(feed, lake) == SyncResult(2)
    assert DeltaTable(lake).version() == 1


def test_changes_that_touch_no_row_still_move_the_position(orders, lake):
    sync(orders, lake)
    for record in [{"key": "absent", "tombstone": True}, {"value": "no key"}]:
        commit = orders.append(record, seal=True).commit
        sync(orders, lake)
        assert DeltaTable(lake).transaction_version("sealfeed.commit") == commit
    assert len(rows(lake)) == 5


def test_an_empty_feed_gains_awkward_columns(feed, lake):
    sync(feed, lake)
    value = {"Unit Price": "1.20", "a.b": 1, "it's `x`": True, "tags": ["a"]}
    feed.append([{"key": "a'--", "value": value}, {"key": "b", "value": "text"}], seal=True)
    sync(feed, lake)
    assert rows(lake) == [{"key": "a'--", **value, "tags": '["a"]', "value": None}, {"key": "b", **dict.fromkeys(value), "value": "text"}]


def test_text_stays_text_unless_the_schema_says_otherwise(feed, lake):
    schema = {"price": pa.decimal128(9, 2)}
    feed.append({"key": "a", "value": {"key": "x", "price": "1.20", "code": "12", "ratio": 0.5}}, seal=True)
    sync(feed, lake, schema=schema)
    before = [{"_key": "a", "key": "x", "price": Decimal("1.20"), "code": "12", "ratio": 0.5}]
    assert rows(lake) == before

    for value, column in [({"price": "call us"}, "price"), ({"ratio": Decimal("0.12345678901234567890123")}, "ratio")]:
        feed.append({"key": "b", "value": value}, seal=True)
        with pytest.raises(sealfeed.ColumnTypeError, match=f'column "{column}" of the key "b"'):
            sync(feed, lake, schema=schema)
    with pytest.raises(sealfeed.InvalidRequestError, match="rebuild=True"):
        sync(feed, lake, schema={"code": pa.int64()})
    assert rows(lake) == before


def test_columns_follow_the_feeds_schema(feed, cli, lake, tmp_path):
    def load(text):
        (tmp_path / "prices.csv").write_text("sku,price,qty,note\n" + text)
        cli("load", feed.name, tmp_path / "prices.csv", "--key", "sku")
        return sync(feed, lake, schema={"qty": pa.string()}).copied

    assert load("a,0.10,1,\nb,0.2,2,\n")
    assert rows(lake)[0] == {"key": "a", "sku": "a", "price": Decimal("0.10"), "qty": "1", "note": None}
    assert not load("a,0.30,1,\n")
    assert load("a,0.125,1,7\n")
    assert not load("a,0.5,1,8\n")
    assert rows(lake) == [{"key": "a", "sku": "a", "price": Decimal("0.500"), "qty": "1", "note": 8}]


def test_a_recreated_feed_is_an_error_until_it_is_rebuilt(client, feed, lake):
    feed.append({"key": "old", "value": {"n": 1}}, seal=True)
    sync(feed, lake)
    feed.delete()
    client.create_feed(feed.name).append({"key": "new", "value": {"m": 2}}, seal=True)
    with pytest.raises(sealfeed.InvalidCursorError, match="rebuild=True"):
        sync(feed, lake)
    sync(feed, lake, rebuild=True)
    feed.append({"key": "newer", "value": {"m": 3}}, seal=True)
    sync(feed, lake)
    assert rows(lake) == [{"key": "new", "m": 2}, {"key": "newer", "m": 3}]


def test_trims(orders, lake, parquet_of):
    sync(orders, lake)
    orders.trim(1)
    sync(orders, lake)
    assert [row["key"] for row in rows(lake)] == parquet_of(orders)["key"].to_pylist() == ["o2", "o3"]

    orders.append({"key": "o9", "value": {"total": 9}}, seal=True)
    orders.trim(4)
    with pytest.raises(sealfeed.CommitTruncatedError, match="rebuild=True") as raised:
        sync(orders, lake)
    assert raised.value.floor == 4


def test_another_programs_table_is_left_alone(orders, lake):
    write_deltalake(lake, pa.table({"key": ["theirs"]}))
    with pytest.raises(sealfeed.InvalidRequestError, match="not made by sync"):
        sync(orders, lake)
    assert rows(lake) == [{"key": "theirs"}]


@pytest.mark.parametrize("synced_before", [False, True])
def test_a_runner_that_is_overtaken_repeats_nothing(feed, lake, monkeypatch, synced_before):
    if synced_before:
        sync(feed, lake)
    feed.append({"key": "a", "value": {"n": 1}}, seal=True)
    columns = delta._Target._columns

    def overtake(*arguments):
        monkeypatch.undo()
        feed.append({"key": "a", "value": {"n": 2}}, seal=True)
        sync(feed, lake)
        return columns(*arguments)

    monkeypatch.setattr(delta._Target, "_columns", overtake)
    assert sync(feed, lake) == SyncResult(2)
    assert rows(lake) == [{"key": "a", "n": 2}]


def test_runners_side_by_side(orders, lake, parquet_of):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: sync(orders, lake), range(4)))
    assert rows(lake) == parquet_of(orders).to_pylist()
    assert DeltaTable(lake).version() == 0


def test_a_kill_in_the_middle_of_a_sync_loses_and_repeats_nothing(feed, lake, parquet_of):
    program = "import sys, sealfeed, sealfeed.delta; sealfeed.delta.sync(sealfeed.Client().feed(sys.argv[1]), sys.argv[2])"
    for round_ in range(2):  # The copy, then a merge.
        feed.write(pa.table({"id": range(round_ * 10_000, 40_000), "round": [round_] * (40_000 - round_ * 10_000)}), key="id")
        feed.append({"key": str(round_), "tombstone": True}, seal=True)
        files = set(lake.glob("*.parquet*"))
        with subprocess.Popen([sys.executable, "-c", program, feed.name, lake]) as runner:
            while runner.poll() is None and set(lake.glob("*.parquet*")) == files:
                pass
            runner.kill()  # As soon as it has begun a data file.
        assert set(lake.glob("*.parquet*")) != files
        sync(feed, lake)
        assert DeltaTable(lake).version() == round_
        assert rows(lake) == [{"key": str(row["id"]), **row} for row in parquet_of(feed).to_pylist()]


def test_the_sample_lambda(orders, lake, monkeypatch):
    monkeypatch.setenv("DELTA_ROOT", str(lake))
    handler = importlib.import_module("delta_lambda").handler
    event = {"source": "sealfeed", "detail-type": "Commit", "detail": {"feed": orders.name, "commit": 1}}
    assert [handler(event, None)["written"] for _ in range(2)] == [5, 0]
    assert len(rows(lake / orders.name)) == 5


def test_files_go_once_they_are_past_the_tables_own_retention(orders, lake):
    def keys_in_files():
        return {key for file in lake.glob("*.parquet") for key in pq.read_table(file)["key"].to_pylist()}

    sync(orders, lake)
    erased = rows(lake)[0]["key"]
    orders.erase([erased])
    sync(orders, lake)
    assert erased in keys_in_files()  # Readers of the version before may still need it.

    DeltaTable(lake).alter.set_table_properties({"delta.deletedFileRetentionDuration": "interval 0 seconds"})
    assert sync(orders, lake).written == 0
    assert keys_in_files() == {row["key"] for row in rows(lake)} - {erased}
