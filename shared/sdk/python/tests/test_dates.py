import gc
import uuid
from datetime import date
from decimal import Decimal

import duckdb
import pytest

import sealfeed

MARCH_1, MARCH_2 = date(2025, 3, 1), date(2025, 3, 2)
FIRST = [{"sku": "b", "price": Decimal("0.20")}, {"sku": "a", "price": Decimal("0.10")}]


@pytest.fixture
def prices(client):
    feed = client.feed(f"shop{uuid.uuid4().hex}.prices")
    feed.load(FIRST, key="sku", types={"price": "decimal(9,2)"}, as_of=MARCH_1)
    feed.load([{"sku": "a", "price": Decimal("0.40")}, FIRST[0]], as_of="2025-03-02")
    return feed


def test_dates_never_go_back(prices):
    assert prices.load(FIRST, as_of=MARCH_1).skipped
    with pytest.raises(sealfeed.InvalidRecordError, match="new feed"):
        prices.load(FIRST[:1], as_of=MARCH_1)
    with pytest.raises(sealfeed.InvalidRecordError, match="needs one too"):
        prices.load(FIRST)
    assert [commit.as_of for commit in prices.log()] == ["2025-03-01", "2025-03-02"]


def test_the_history_is_that_of_the_command(prices, parquet_of):
    history = prices.table(history=True).to_arrow()
    assert history.to_pylist() == [
        {"sku": "a", "price": Decimal("0.10"), "valid_from": MARCH_1, "valid_to": MARCH_2, "commit": 1},
        {"sku": "a", "price": Decimal("0.40"), "valid_from": MARCH_2, "valid_to": None, "commit": 2},
        {"sku": "b", "price": Decimal("0.20"), "valid_from": MARCH_1, "valid_to": None, "commit": 1},
    ]
    assert history.equals(parquet_of(prices, "--history"))


def test_sql_has_the_names_of_the_command(client, prices):
    name = prices.name
    relation = client.sql(f"""
        with old as (from "{name}@asof:2025-03-01")
        select sum(p.price - old.price), (select count(*) from "{name}@history"), (select count(*) from "{name}@head~1")
        from {name.upper()} p join old using (sku)""")
    prices.load(FIRST, as_of="2025-03-03")
    gc.collect()
    assert relation.fetchall() == [(Decimal("0.30"), 3, 2)]


def test_sql_says_what_is_wrong(client, prices):
    with pytest.raises(sealfeed.FeedNotFoundError, match="prics"):
        client.sql("from prics")
    with pytest.raises(sealfeed.InvalidRequestError, match="SELECT"):
        client.sql(f"drop view {prices.name}")
    with pytest.raises(duckdb.BinderException, match="cost"):
        client.sql(f"select cost from {prices.name}")
