import json
import random
from datetime import date, datetime, time, timezone
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sealfeed

# The cells of one column, as JSON, and the type that they must get.
COLUMNS = [
    (["1", "-9223372036854775808", "null"], pa.int64()),
    (["1", "9223372036854775808"], pa.decimal128(38, 0)),
    (["12.50", "1e2", "0.30000000000000004", "-0"], pa.float64()),
    (["0.1234567890123456789", "5"], pa.decimal128(38, 19)),
    (["9007199254740993", "0.5"], pa.decimal128(18, 1)),
    (["1e400"], pa.json_()),
    (["1" * 39], pa.json_()),
    (["true", "false"], pa.bool_()),
    (["1", '"1"'], pa.json_()),
    (['{"a":[1.50,"}"]}', "[]"], pa.json_()),
    (["null"], pa.string()),
    (['""'], pa.string()),
    (['""', '"12"', '"-3"', '"0"'], pa.int64()),
    (['"12"', '"007"'], pa.string()),
    (['"12"', '"+44"'], pa.string()),
    (['"12"', '"-0"'], pa.string()),
    (['"12"', '"0x10"'], pa.string()),
    (['"12"', '"13\\n"'], pa.string()),
    (['"١٢"'], pa.string()),
    (['"99999999999999999999"'], pa.decimal128(38, 0)),
    (['"1.20"', '"-0.05"', '"0.00"'], pa.decimal128(18, 2)),
    (['"1.20"', '"1.2"'], pa.string()),
    (['"1.20"', '"-0.00"'], pa.string()),
    (['"TRUE"', '"FALSE"'], pa.bool_()),
    (['"TRUE"', '"false"'], pa.string()),
    (['"2026-02-28"', '""', '"0001-01-01"'], pa.date32()),
    (['"2026-02-28"', '"2026-02-30"'], pa.string()),
    (['"0000-01-01"'], pa.string()),
    (['"2026-02-28 17:30:00"'], pa.timestamp("us")),
    (['"2026-02-28T17:30:00.120Z"', '"1969-12-31T23:59:59.999Z"'], pa.timestamp("us", "UTC")),
    (['"2026-02-28T17:30:00Z"', '"2026-02-28T17:30:00.5Z"'], pa.string()),
    (['"2026-02-28T17:30:00+01:00"'], pa.string()),
    (['"2026-02-28T24:00:00"'], pa.string()),
    (['"a\\\\"', '"\\"b\\":{,"', '"\\u00e9\\ud83d\\ude00"', '"null"', '"\\u0000"'], pa.string()),
]


def assert_same(table, expected):
    assert table.schema.names == expected.schema.names
    assert table.schema.types == expected.schema.types
    assert table.to_pylist() == expected.to_pylist()


def test_columns_get_the_types_of_the_command_line(feed, put_json, parquet_of):
    rows = [",".join(f'"c{i}":{cells[row]}' for i, (cells, _) in enumerate(COLUMNS) if row < len(cells)) for row in range(5)]
    put_json(feed, {f"k{n}": "{" + row + "}" for n, row in enumerate(rows)})
    table = feed.table().to_arrow()
    assert list(zip(COLUMNS, table.schema.types[1:], strict=True)) == [(column, column[1]) for column in COLUMNS]
    assert_same(table, parquet_of(feed))
    assert feed.table().to_polars().shape == feed.table().to_pandas().shape == (5, len(COLUMNS) + 1)


@pytest.mark.parametrize(
    ("payloads", "names"),
    [
        ({"b": '{"z":1,"id":"b"}', "a": '{"id":"a","y":null}'}, ["id", "y", "z"]),
        ({"7": '{"id":7}'}, ["id"]),
        ({'["A","1"]': '{"n":1,"shop":"A"}', '["B",""]': '{"shop":"B","n":null}'}, ["n", "shop"]),
        ({'["A","1"]': '{"n":1,"shop":"A"}', '["B",""]': '{"shop":"B"}'}, ["key", "n", "shop"]),
        ({'["A","1"]': '{"n":2,"shop":"A"}'}, ["key", "n", "shop"]),
        ({"a": '{"Key":"x","value":1}', "b": '"text"'}, ["_key", "Key", "value", "_value"]),
        ({"a": '{"x":1,"x":2}', "b": '{"\\u0079":1}', "c": '{"y":2}', "d": "{}"}, ["key", "y", "value"]),
        ({"1": "[1]", "2": "2"}, ["key", "value"]),
    ],
)
def test_a_table_has_the_columns_of_the_command_line(feed, put_json, parquet_of, payloads, names):
    put_json(feed, payloads)
    assert feed.table().to_arrow().column_names == names
    assert_same(feed.table().to_arrow(), parquet_of(feed))


def test_random_rows_over_several_pages_agree_with_the_command_line(feed, parquet_of):
    rng = random.Random(14)
    texts = ["", "\\", '"', '\\"', '","x":{', "]", "é", "null", "\n"]

    def record(n):
        members = {"text": rng.choice(texts), "n": n, "nested": [{"text": rng.choice(texts)}], rng.choice(texts): 1.5}
        chosen = dict(rng.sample(sorted(members.items()), rng.randrange(5)))
        value = rng.choices([chosen, rng.choice(texts), b"\xff"], [20, 1, 1])[0]
        return {"key": rng.choice(texts) + str(rng.randrange(9000)), "value": value, "headers": rng.choice([{}, {"n": "header"}])}

    feed.append(map(record, range(15_000)), seal=True)
    assert_same(feed.table().to_arrow(), parquet_of(feed))
    assert_same(feed.table(prefix='"').to_arrow(), parquet_of(feed, "--prefix", '"'))


def test_a_loaded_file_keeps_its_column_order(client, cli, parquet_of, tmp_path):
    (tmp_path / "prices.csv").write_text("sku,price,code\npear,0.90,007\napple,1.20,12\n")
    cli("load", "prices", tmp_path / "prices.csv", "--key", "sku")
    feed = client.feed("prices")
    assert feed.table().to_arrow().to_pylist()[0] == {"sku": "apple", "price": Decimal("1.20"), "code": "12"}
    assert_same(feed.table().to_arrow(), parquet_of(feed))
    assert_same(feed.table(at=0).to_arrow(), parquet_of(feed, "--at", 0))


def test_every_type_of_a_schema_is_the_same_in_arrow_and_parquet(feed, cli, parquet_of, tmp_path):
    (tmp_path / "all.csv").write_text(
        "id,price,ratio,ok,day,clock,local,instant,blob,nested,none\n"
        '1,0.10,0.5,TRUE,1 Mar 2026,9:05:00,2026-03-01 10:00:00,2026-03-01T10:00:00+01:00,AP8=,"[1,2]",\n'
        "2,0.2,,,,,,,,,\n"
    )
    cli(
        "load",
        feed.name,
        tmp_path / "all.csv",
        "--key",
        "id",
        *("--type=" + t for t in ["ratio=double", "clock=time", "blob=binary", "nested=json"]),
    )
    typed = feed.table().to_arrow()
    assert list(typed.to_pylist()[0].values()) == [
        *(1, Decimal("0.10"), 0.5, True, date(2026, 3, 1), time(9, 5), datetime(2026, 3, 1, 10)),
        *(datetime(2026, 3, 1, 9, tzinfo=timezone.utc), b"\0\xff", "[1,2]", None),
    ]
    assert_same(typed, parquet_of(feed))
    assert duckdb.sql("select sum(price) from typed").fetchall() == [(Decimal("0.30"),)]
    others = {"id": pa.uint64(), "day": pa.string(), "local": pa.timestamp("ns"), "nested": pa.list_(pa.int8()), "none": pa.int32()}
    row = feed.table().to_arrow(others).select(others).to_pylist()[0]
    assert row == {"id": 1, "day": "1 Mar 2026", "local": typed["local"][0].as_py(), "nested": [1, 2], "none": None}


def test_duckdb_pandas_and_polars_agree_with_the_command_line(orders, parquet_of):
    expected = parquet_of(orders)
    now = orders.table()
    monday = orders.table(at=1)
    orders.append({"key": "later", "value": {"total": 1}}, seal=True)

    assert (monday.commit, now.commit) == (1, 3)
    assert duckdb.sql("select * from now").fetchall() == [tuple(row.values()) for row in expected.to_pylist()]
    assert duckdb.sql("select sum(total) from now").fetchall() == [(43.25,)]
    assert duckdb.sql("select sum(total) from monday").fetchall() == [(18,)]
    assert now.to_polars().to_dicts() == expected.to_pylist()
    assert now.to_pandas().to_dict("records") == expected.to_pylist()
    assert [record.key for record in now] == expected["key"].to_pylist()


def test_a_compacted_feed_has_its_whole_table(orders, parquet_of):
    orders.compact(2)
    assert len(orders.table().to_arrow()) == 5
    assert_same(orders.table().to_arrow(), parquet_of(orders))


def test_types_override_and_a_misfit_is_named(feed):
    feed.append([{"key": f"k{n}", "value": {"code": code}} for n, code in enumerate(["007", "+8", "9.00", ""])], seal=True)
    assert feed.table().to_arrow({"code": pa.int32()})["code"].to_pylist() == [7, 8, 9, None]
    misfits = [("0x10", pa.int64()), ("1.5", pa.int64()), ("300", pa.int8()), ("1.234", pa.decimal128(9, 2)), ("9" * 45, pa.decimal128(38))]
    for misfit, kind in misfits:
        feed.append({"key": "odd", "value": {"code": misfit}}, seal=True)
        with pytest.raises(sealfeed.ColumnTypeError, match='column "code" of the key "odd"'):
            feed.table().to_arrow({"code": kind})
    with pytest.raises(sealfeed.InvalidRequestError, match="'cost'"):
        feed.table().to_arrow({"cost": pa.int64()})


def test_a_frame_is_written_with_every_digit(feed):
    frame = pa.table(
        {
            "id": [2**63 - 1, 1],
            "price": [Decimal("0.00000010"), None],
            "ratio": [2.0, float("nan")],
            "text": ['"é\\\n', None],
            "day": [date(2026, 1, 2), None],
            "at": [datetime(2026, 1, 2, 3, 4, 5, 600_000, timezone.utc), None],
            "tags": [["a"], []],
            "kind": pa.array(["x", None]).dictionary_encode(),
        }
    )
    assert feed.write(frame, key="id", message="first").commit == 1
    assert feed.latest(str(2**63 - 1)).payload.decode() == (
        '{"id":9223372036854775807,"price":0.00000010,"ratio":2.0,"text":"\\"é\\\\\\n","day":"2026-01-02",'
        '"at":"2026-01-02T03:04:05.600000Z","tags":["a"],"kind":"x"}'
    )
    assert feed.latest("1").value == dict.fromkeys(frame.column_names) | {"id": 1, "tags": []}
    assert feed.table().to_arrow()["at"].type == frame["at"].type


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, pd.DataFrame, lambda data: pd.DataFrame(data).set_index("shop")])
def test_a_large_frame_is_one_commit(feed, make):
    count = 21_000
    receipt = feed.write(make({"shop": ["A"] * count, "n": range(count)}), key=["shop", "n"], version="n")
    assert (receipt.commit, receipt.count, feed.info().head) == (1, count, 1)
    record = feed.latest(json.dumps(["A", "20999"], separators=(",", ":")))
    assert (record.version, record.value) == (20_999, {"shop": "A", "n": 20_999})


def test_a_frame_with_no_rows_makes_no_commit(feed):
    receipt = feed.write(pd.DataFrame({"id": [1]})[:0], key="id")
    assert (receipt.count, receipt.commit, feed.info().head) == (0, None, 0)


def test_a_bad_frame_writes_nothing(feed):
    with pytest.raises(sealfeed.InvalidRecordError, match="'id' is null in row 25000"):
        feed.write(pa.table({"id": [*range(25_000), None]}), key="id")
    with pytest.raises(sealfeed.InvalidRecordError, match="floats"):
        feed.write(pd.DataFrame({"id": [1, None]}), key="id")
    with pytest.raises(sealfeed.InvalidRecordError, match="infinity"):
        feed.write(pa.table({"x": [float("inf")]}))
    with pytest.raises(sealfeed.InvalidRequestError, match="no column 'sku'"):
        feed.write(pa.table({"id": [1]}), key="sku")
    assert feed.info().head == 0
    assert {stream.state for stream in feed.streams()} == {"aborted"}


def test_a_feed_becomes_an_iceberg_table(feed):
    feed.load([{"sku": "a"}], key="sku")
    assert feed.update(iceberg_s=3600).iceberg_s == 3600
    feed.load([{"sku": "a"}, {"sku": "b"}])
    table = feed.refresh_iceberg()
    assert (table.namespace, table.table, table.snapshot, table.rows) == ("default", feed.name, 2, 2)
    assert feed.iceberg() == table
