import sys
from decimal import Decimal

import pytest
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from sealfeed.spark import SealfeedDataSource


@pytest.fixture(scope="module")
def spark(url, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        session.dataSource.register(SealfeedDataSource)
        yield session
        session.stop()


def test_a_batch_read_in_partitions_is_the_table(spark, orders, parquet_of):
    expected = parquet_of(orders)
    for compacted in (False, True):
        if compacted:
            orders.compact(1)
        frame = spark.read.format("sealfeed").option("partitions", 3).load(orders.name)
        rows = frame.selectExpr("*", "spark_partition_id() as part").collect()
        assert sorted(({name: row[name] for name in expected.column_names} for row in rows), key=str) == expected.to_pylist()
        assert len({row.part for row in rows}) > 1


def test_a_schema_gives_types_and_a_misfit_is_named(spark, orders):
    read = spark.read.format("sealfeed").option("feed", orders.name)
    rows = read.schema("key string, zip int, total decimal(9,2)").option("at", 1).load().collect()
    assert tuple(rows[1]) == ("o1", 1, Decimal("1.50"))
    with pytest.raises(PySparkException, match='column "note" of the key "o3"'):
        read.schema("note int").option("at", "head").load().collect()


def test_a_feeds_schema_gives_the_types(spark, feed, cli, tmp_path):
    (tmp_path / "prices.csv").write_text("sku,price,seen,clock\na,0.10,2026-03-01 10:00:00,09:05:00\nb,0.2,,\n")
    cli("load", feed.name, tmp_path / "prices.csv", "--key", "sku")
    frame = spark.read.format("sealfeed").load(feed.name)
    assert [kind for _, kind in frame.dtypes[:5]] == ["string", "string", "decimal(18,2)", "timestamp_ntz", "string"]
    assert tuple(frame.selectExpr("sum(price)", "string(max(seen))").first()) == (Decimal("0.30"), "2026-03-01 10:00:00")


def test_a_stream_resumes_from_its_checkpoint(spark, orders, parquet_of, tmp_path):
    def run():
        stream = spark.readStream.format("sealfeed").load(orders.name).writeStream
        query = stream.format("parquet").option("checkpointLocation", str(tmp_path / "checkpoint")).start(str(tmp_path / "out"))
        query.processAllAvailable()
        query.stop()

    run()
    orders.append([{"key": "o0", "version": 3, "tombstone": True}, {"key": "o9", "value": {"total": 9.5}}], seal=True)
    run()

    rows = spark.read.parquet(str(tmp_path / "out")).collect()
    assert sorted(row["_offset"] for row in rows) == list(range(12))
    winners = {row.key: row for row in sorted(rows, key=lambda row: (row["_version"], row["_offset"])) if row.key}
    expected = parquet_of(orders)
    table = [{name: row[name] for name in expected.column_names} for _, row in sorted(winners.items()) if not row["_tombstone"]]
    assert table == expected.to_pylist()


def test_a_stream_from_the_head_of_a_busy_feed_starts_where_it_first_looked(url, orders):
    def reader():
        source = SealfeedDataSource({"path": orders.name, "url": url, "from": "head"})
        return source.streamReader(StructType([StructField("key", StringType())]))

    def keys(stream, end):
        parts = stream.partitions(stream.initialOffset(), end)
        return [key for part in parts for batch in stream.read(part) for key in batch["key"].to_pylist()]

    # This is the order in which Spark asks.
    stream = reader()
    first = stream.latestOffset()
    orders.append({"key": "a", "value": {}}, seal=True)
    assert keys(stream, first) == []
    stored = stream.latestOffset()
    orders.append({"key": "b", "value": {}}, seal=True)
    assert keys(stream, stored) == ["a"]
    assert keys(reader(), stored) == ["a"]  # after a restart
