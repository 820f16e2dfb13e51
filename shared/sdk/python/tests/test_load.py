import dataclasses
import time
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sealfeed
from sealfeed import Check

TYPED = """\
at,sku,qty,price,weight,day,clock,seen,sold,extra,zip
2026-03-01 10:00:00,apple,3,0.10,1.5e3,2026-03-01,10:00:00,2026-03-01T10:00:00+01:00,TRUE,"{""a"":[1.50]}",02134
2026-03-01 11:00:00,=pear,,0.2,2.25,2026-03-02,11:30:00.5,2026-03-02T10:00:00Z,FALSE,[],
2026-03-02 10:00:00,,12,10,,,,,,note,10001
"""


@pytest.fixture
def typed(client, cli, tmp_path):
    (tmp_path / "typed.csv").write_text(TYPED)
    name = uuid.uuid4().hex
    cli("load", name, tmp_path / "typed.csv", "--key", "at", "--type", "extra=json", "--type", "weight=double")
    return client.feed(name)


def test_a_table_loads_back_through_every_frame_with_no_commit(typed, cli, tmp_path):
    table = typed.table()
    assert typed.load(table.to_polars(types={"extra": pa.string()})).commit is None
    for frame in (table.to_arrow(), table.to_pandas(), table.to_polars(), table.to_pandas().set_index("at"), table):
        assert typed.load(frame).commit is None
    table.to_pandas().to_parquet(tmp_path / "pandas.parquet")
    table.to_polars().write_parquet(tmp_path / "polars.parquet")
    table.to_pandas().to_csv(tmp_path / "pandas.csv", index=False)
    table.to_polars(types={"extra": pa.string()}).write_csv(tmp_path / "polars.csv")
    for name in ("pandas.parquet", "polars.parquet", "pandas.csv", "polars.csv"):
        assert '"commit":null' in cli("load", typed.name, tmp_path / name), name


@pytest.mark.parametrize("store", [lambda feed, frame: feed.load(frame), lambda feed, frame: feed.write(frame, key="at")])
def test_one_edited_cell_is_one_changed_cell(typed, store):
    frame = typed.table().to_pandas()
    frame.loc[0, "qty"] = 4
    store(typed, frame)
    assert [(change.key, change.fields) for change in typed.diff(1, values=True)] == [("2026-03-01 10:00:00", ["qty"])]
    assert len(typed.table().to_arrow()) == 3


def test_duckdb_agrees_on_types_and_sums(typed):
    rows = duckdb.from_arrow(typed.table().to_arrow())
    assert [str(kind) for kind in rows.types] == [
        *("TIMESTAMP", "VARCHAR", "BIGINT", "DECIMAL(18,2)", "DOUBLE", "DATE", "TIME"),
        *("TIMESTAMP WITH TIME ZONE", "BOOLEAN", "JSON", "VARCHAR"),
    ]
    assert rows.aggregate("sum(qty), sum(price)").fetchall() == [(15, Decimal("10.30"))]


def test_write_sets_a_schema_only_on_an_empty_feed(client, feed):
    frame = pa.table({"at": pd.to_datetime(["2026-03-01"]), "code": ["12"], "price": pa.array([Decimal("0.10")], pa.decimal128(6, 2))})
    assert feed.write(frame, key="at").commit == 1
    assert [column.type for column in feed.schema().columns] == ["timestamp", "text", "decimal(6,2)"]
    assert feed.latest("2026-03-01T00:00:00.000000").value["code"] == "12"
    with pytest.raises(sealfeed.InvalidRecordError, match="price"):
        feed.write(frame.set_column(2, "price", [["n/a"]]), key="at")

    other = client.create_feed(uuid.uuid4().hex)
    other.append({"key": "a", "value": 1}, seal=True)
    other.write(frame, key="at")
    assert other.schema() is None


def test_a_vendors_week(client):
    prices = client.feed(uuid.uuid4().hex)

    def day(**changes):
        rows = {"A": 1.0, "B": 2.0, "C": 3.0, "D": 4.0} | changes
        return pl.DataFrame([{"sku": sku, "price": price} for sku, price in rows.items() if price is not None])

    def seen():
        return dict(prices.table().to_polars().iter_rows())

    def attention():
        return [item.kind for item in client.status() if item.feed == prices.name]

    assert prices.load(day(), key="sku").added == 4
    checks = [Check("min", ["price"], "0"), Check("max-change", ["price"], "30%")]
    assert prices.set_schema(dataclasses.replace(prices.schema(), checks=checks)) == 2
    monday = seen()

    for mistake, cause in (
        (day(B=-2.0), "below the minimum"),
        (day(C=30.0), "moved by more than 30%"),
        (day(Total=10.0), "looks like a total"),
        (day().head(1), "would delete 3"),
    ):
        with pytest.raises(sealfeed.InvalidRecordError, match=cause):
            prices.load(mistake)
        assert (seen(), attention()) == (monday, ["refused"])

    result = prices.load(day(A=1.1, B=-2.0), rejects=True, max_rejected=1)
    assert (result.changed, result.rejected, result.rejects[0].lines) == (1, 1, [2])
    assert (seen(), attention()) == (monday | {"A": 1.1}, [])

    prices.update(review=True)
    held = prices.load([{"sku": "D", "price": 4.4}], changes=True)
    assert held.held
    assert [stream.stream for stream in prices.held_loads()] == [held.stream]
    assert [(change.key, change.after.value["price"]) for change in prices.held_diff(held.stream, values=True)] == [("D", Decimal("4.4"))]
    assert (seen()["D"], attention()) == (4.0, ["held"])
    assert prices.stream(held.stream).approve() == 4
    prices.stream(prices.load(day()).stream).reject()
    assert (seen(), attention()) == (monday | {"A": 1.1, "D": 4.4}, [])

    prices.update(expect_every_s=1)
    time.sleep(1.1)
    assert attention() == ["late"]
    assert [stream.stream for stream in prices.streams("open")] == []
