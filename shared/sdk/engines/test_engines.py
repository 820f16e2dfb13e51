"""Other people's engines read feeds through the catalog, with a token that may only read those feeds."""

import csv
import os
import random
import subprocess
import time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.exceptions import NoSuchTableError
from rig import PROGRAM, DuckDB, Polars, PyIceberg, Server, Spark

TYPES = """\
id,a text,n,small,long,ratio,sold,day,clock,seen,sent,extra,blob
1,é,-5,-1.50,-12345678901234567890.123,-1.5,true,1969-12-31,10:00:00.5,2026-03-01 10:00:00,2026-03-01T10:00:00+01:00,"{""a"":1}",AAE=
2,a text that is longer than any bound ééééé,7,1.28,0.001,2.5,false,2026-03-02,23:59:59,1960-01-01 00:00:00,2026-03-02T10:00:00Z,[],/w==
3,,,,,,,,,,,,
"""


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("sealfeed"))
    os.environ["SEALFEED_TOKEN"] = server.run("token", "create", "reader", "--feeds", "shop.*,plain", "--scopes", "read")["token"]
    yield server
    server.kill()


@pytest.fixture(scope="session", params=[PyIceberg, Polars, DuckDB, Spark])
def engine(request, server):
    return request.param(server)


def rows(table: pa.Table) -> list[dict]:
    return sorted(table.to_pylist(), key=lambda row: row["id"])


def load(server, feed, table, *flags):
    with open(server.folder / "rows.csv", "w", newline="") as file:
        out = csv.DictWriter(file, list(next(iter(table.values()))))
        out.writeheader()
        out.writerows(table.values())
    return server.run("load", feed, "rows.csv", "--key", "id", "--force", "--accept-columns", *flags)["commit"]


@pytest.fixture(scope="session")
def history(server):
    """Puts shop.prices through loads, deletes, new columns, a new scale, compactions and kills. Returns the table at each commit."""
    seeded, tables = random.Random(1), {}
    table = {n: {"id": n, "name": f"part {n}", "price": Decimal(n) / 4} for n in range(20_000)}
    for night in range(8):
        for n in seeded.sample(sorted(table), 300):
            table[n]["name"] = f"night {night}"
        for n in seeded.sample(sorted(table), 100):
            del table[n]
        if night == 2:
            table = {n: row | {"stock": n % 7 or None} for n, row in table.items()}
        if night == 5:
            table[min(table)]["price"] = Decimal("0.125")
        commit = load(server, "shop.prices", table)
        tables[commit] = rows(server.table("shop.prices", commit))
        server.run("feed", "update", "shop.prices", "--iceberg", "1h")
        if night % 3 == 1:
            server.run("compact", "shop.prices", "--through", "head")
        with subprocess.Popen([PROGRAM, "--token", "root", "iceberg", "refresh", "shop.prices"], stdout=subprocess.DEVNULL) as refresh:
            time.sleep(seeded.uniform(0.02, 0.15))
            server.kill()
            refresh.kill()
        server.start()
        assert server.run("iceberg", "refresh", "shop.prices")["snapshot"] == commit
    return tables


def test_each_snapshot_is_the_table_at_its_commit(server, history, engine):
    snapshots = PyIceberg(server).catalog.load_table("shop.prices").snapshots()
    assert [snapshot.snapshot_id for snapshot in snapshots] == list(history)
    assert any(int(snapshot.summary["total-position-deletes"]) for snapshot in snapshots)
    for commit, want in history.items():
        assert rows(engine.read("shop.prices", commit)) == want, commit
    assert rows(engine.read("shop.prices")) == history[max(history)]


@pytest.fixture(scope="session")
def typed_feeds(server):
    (server.folder / "types.csv").write_text(TYPES)
    declared = ["small=decimal(5,2)", "long=decimal(30,3)", "ratio=double", "extra=json", "blob=binary"]
    server.run("load", "plain", "types.csv", "--key", "id", *(f"--type={given}" for given in declared))
    server.run("feed", "update", "plain", "--iceberg", "1h")
    server.run("iceberg", "refresh", "plain")
    # A column may gain digits with no new file.
    server.text("schema", "set", "plain", "--type", "small=decimal(20,2)")
    server.run("iceberg", "refresh", "plain")
    server.run("fork", "plain", "shop.timeless")
    server.text("schema", "set", "shop.timeless", "--type", "clock=text")
    server.run("feed", "update", "shop.timeless", "--iceberg", "1h")
    server.run("iceberg", "refresh", "shop.timeless")


@pytest.fixture
def types(typed_feeds, engine):
    """The feed with every type that the engine has. Spark has no time of day."""
    return "shop.timeless" if isinstance(engine, Spark) else "plain"


def table_name(feed: str) -> str:
    return feed if "." in feed else f"default.{feed}"


def test_every_type_comes_through(server, types, engine):
    assert rows(engine.read(table_name(types))) == rows(server.table(types))


@pytest.mark.parametrize(
    ("where", "want"),
    [
        ("n <= -5", 1),
        ("n >= 7", 2),
        ("n is null", 3),
        ("small <= -1.50", 1),
        ("small >= 1.28", 2),
        ("long < -1.000", 1),
        ("ratio <= -1.5", 1),
        ("ratio >= 2.5", 2),
        ("day <= '1969-12-31'", 1),
        ("day >= '2026-03-02'", 2),
    ],
)
def test_statistics_rule_out_no_row_that_matches(types, engine, where, want):
    assert [row["id"] for row in rows(engine.read(table_name(types), where=where))] == [want]


def test_an_erased_marker_is_in_no_file(server, engine):
    feed, marker = f"shop.people_{type(engine).__name__.lower()}", "zz-erased-marker"
    people = {n: {"id": n, "name": marker if n == 0 else f"person {n}"} for n in range(100)}
    load(server, feed, people)
    server.run("feed", "update", feed, "--iceberg", "1h")
    server.run("iceberg", "refresh", feed)
    folder = server.folder / "data/objects/feeds" / server.run("feed", "show", feed)["id"] / "iceberg"

    def is_in_a_file():
        return any(marker in str(pq.read_table(path).to_pylist()) for path in folder.rglob("*.parquet"))

    assert is_in_a_file()
    server.text("erase", feed, "0", "--key-too", "--yes")
    assert not is_in_a_file()
    table = PyIceberg(server).catalog.load_table(feed)
    assert marker not in str(table.inspect.all_files().to_pylist())
    assert table.current_snapshot().snapshot_id > 2**62
    assert rows(engine.read(feed, table.current_snapshot().snapshot_id)) == list(people.values())[1:]


def test_a_table_may_be_empty_or_in_a_nested_namespace(server, engine):
    feed = f"shop.eu.{type(engine).__name__.lower()}"
    load(server, feed, {1: {"id": 1}})
    server.run("feed", "update", feed, "--iceberg", "1h")
    server.run("iceberg", "refresh", feed)
    assert rows(engine.read(feed)) == [{"id": 1}]
    server.text("delete", feed, "1")
    server.run("iceberg", "refresh", feed)
    assert rows(engine.read(feed)) == []


def test_a_token_for_other_feeds_gets_neither_the_table_nor_its_files(server, history):
    load(server, "hr.pay", {1: {"id": 1}})
    server.run("feed", "update", "hr.pay", "--iceberg", "1h")
    server.run("iceberg", "refresh", "hr.pay")
    catalog = PyIceberg(server).catalog
    assert ("hr",) not in catalog.list_namespaces()
    with pytest.raises(NoSuchTableError):
        catalog.load_table("hr.pay")
    objects = server.folder / "data/objects"
    file = next((objects / "feeds" / server.run("feed", "show", "hr.pay")["id"]).rglob("*.parquet"))
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        catalog.load_table("shop.prices").io.new_input(f"s3://iceberg-files/{file.relative_to(objects)}").open()
