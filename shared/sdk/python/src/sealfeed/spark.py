"""A feed as a PySpark data source. It needs the extra `sealfeed[spark]`, on the driver and on the workers.

spark.dataSource.register(SealfeedDataSource)
spark.read.format("sealfeed").load("orders")
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceReader, DataSourceStreamReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from ._arrow.convert import convert
from ._arrow.scan import Scan, free_name, lasting_types
from ._transport import Query
from .client import Client
from .errors import CommitTruncatedError
from .feed import Feed

_OPTIONS = {"path", "feed", "url", "token", "mode", "from", "at", "partitions"}
_MODES = ("RAW", "DEDUP", "LATEST", "CHANGES")
_ROWS_IN_A_PARTITION = 500_000
_INITIAL = {"initial": "see start in the next offset"}
_RECORD_COLUMNS = {"_offset": pa.int64(), "_commit": pa.int64(), "_version": pa.int64(), "_tombstone": pa.bool_()}


@dataclass(frozen=True)
class _Part(InputPartition):
    scan: Scan


@dataclass(frozen=True)
class _Source:
    """The options, in a form that can be sent to the workers."""

    feed: str
    url: str | None
    token: str | None = field(repr=False)
    mode: str | None
    start: str
    at: str
    partitions: int | None

    @classmethod
    def of(cls, given: Mapping[str, str]) -> _Source:
        options = {name.lower(): value for name, value in given.items()}
        if unknown := sorted(options.keys() - _OPTIONS - {"checkpointlocation"}):
            raise ValueError(f"the sealfeed source has no option {unknown[0]!r}; it has {sorted(_OPTIONS - {'path'})}")
        feed = options.get("feed") or options.get("path")
        if not feed:
            raise ValueError('name the feed: load("orders"), or option("feed", "orders")')
        mode = options["mode"].upper() if "mode" in options else None
        if mode not in (None, *_MODES):
            raise ValueError(f"the mode is one of {_MODES}, not {mode!r}")
        partitions = int(options["partitions"]) if "partitions" in options else None
        if partitions is not None and partitions < 1:
            raise ValueError("there must be at least one partition")
        url = options.get("url", os.environ.get("SEALFEED_URL"))
        token = options.get("token", os.environ.get("SEALFEED_TOKEN"))
        return cls(feed, url, token, mode, options.get("from", "earliest"), options.get("at", "head"), partitions)

    def connect(self) -> Client:
        return Client(self.url, self.token)

    def split(self, feed: Feed, start: str, end: str, mode: str | None) -> list[_Part]:
        scan = _plan(feed, start, end, mode)
        return [_Part(part) for part in scan.split(feed, self.partitions or -(-scan.rows // _ROWS_IN_A_PARTITION))]

    def read(self, part: _Part, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        key = "_key" if "_key" in schema.names else "key"
        types = {column.name: column.type for column in schema if column.name not in (key, *_RECORD_COLUMNS)}
        with self.connect() as client:
            for rows in part.scan.pages(client.feed(self.feed), types):
                fields = {key if name == "key" else "_" + name: cells for name, cells in rows.fields.items()}
                cells = rows.columns | fields
                columns = [convert(column.name, cells[column.name], column.type, fields[key]) for column in schema]
                yield from (batch for batch in pa.table(columns, schema=schema).to_batches() if len(batch))


def _plan(feed: Feed, start: str, end: str, mode: str | None) -> Scan:
    """Plans a scan of the records in a mode, or with none, of the table."""
    records: Query = {"mode": mode, "from": start, "since": 0} if mode else {}
    return Scan.plan(feed, {"at": end, "lasting": True, **records}, 1, [name.removeprefix("_") for name in _RECORD_COLUMNS])


class SealfeedDataSource(DataSource):
    """`format("sealfeed")`. A batch read gives the feed's table, or with a `mode` its records; a streaming read gives its records."""

    @classmethod
    def name(cls) -> str:
        return "sealfeed"

    def schema(self) -> StructType:
        """Spark asks only if the read was given no schema."""
        source = _Source.of(self.options)
        with source.connect() as client:
            feed = client.feed(source.feed).pin()
            scan = _plan(feed, "earliest", feed.head(source.at).cursor, source.mode or (None if feed.info().keyed else "RAW"))
        if not scan.columns and not scan.rows:
            raise ValueError(f"{source.feed} has no rows to take its columns from: give the read a schema")
        if taken := sorted(scan.columns.keys() & _RECORD_COLUMNS.keys()):
            raise ValueError(f"the rows of {source.feed} have a member {taken[0]!r}, which is also the name of a column of the source")
        key = free_name("key", scan.columns)
        return from_arrow_schema(pa.schema({key: pa.string()} | lasting_types(scan, key, {}) | _RECORD_COLUMNS), prefer_timestamp_ntz=True)

    def reader(self, schema: StructType) -> DataSourceReader:
        return _BatchReader(_Source.of(self.options), to_arrow_schema(schema))

    def streamReader(self, schema: StructType) -> DataSourceStreamReader:  # noqa: N802
        return _StreamReader(_Source.of(self.options), to_arrow_schema(schema))


class _BatchReader(DataSourceReader):
    def __init__(self, source: _Source, schema: pa.Schema) -> None:
        if source.mode is None and source.start != "earliest":
            raise ValueError("a table has no `from`: give a `mode` to read the records after a position")
        self._source = source
        self._schema = schema

    def partitions(self) -> Sequence[InputPartition]:
        with self._source.connect() as client:
            feed = client.feed(self._source.feed).pin()
            return self._source.split(feed, self._source.start, feed.head(self._source.at).cursor, self._source.mode)

    def read(self, partition: Any) -> Iterator[pa.RecordBatch]:
        return self._source.read(partition, self._schema)


class _StreamReader(DataSourceStreamReader):
    """Spark's checkpoint is a cursor, so a feed that was made again or trimmed past it is an error.

    Spark asks for the initial offset after the first latest one, and stores only the latest. It asks again if it restarts within the
    first batch. So the start is fixed before any latest offset, and each of those carries it.
    """

    def __init__(self, source: _Source, schema: pa.Schema) -> None:
        if source.at != "head":
            raise ValueError("a streaming read has no `at`")
        self._source = source
        self._schema = schema
        self._start: str | None = None

    def initialOffset(self) -> dict[str, str]:  # noqa: N802
        return _INITIAL

    def latestOffset(self, *_: object) -> dict[str, str]:  # noqa: N802
        if self._start is None:
            try:
                self._start = self._cursor(self._source.start)
            except CommitTruncatedError:  # That matters only if there is no checkpoint, and then the first batch says so.
                self._start = self._source.start
        return {"start": self._start, "cursor": self._cursor("head")}

    def partitions(self, start: dict[str, str], end: dict[str, str]) -> Sequence[InputPartition]:
        begin = end.get("start", self._source.start) if start == _INITIAL else start["cursor"]
        with self._source.connect() as client:
            return self._source.split(client.feed(self._source.feed).pin(), begin, end["cursor"], self._source.mode or "RAW")

    def read(self, partition: Any) -> Iterator[pa.RecordBatch]:
        return self._source.read(partition, self._schema)

    def _cursor(self, position: str) -> str:
        with self._source.connect() as client:
            return client.feed(self._source.feed).page(position, position).end
