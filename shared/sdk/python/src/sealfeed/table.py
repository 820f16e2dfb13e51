"""A feed's present keys, as records or as columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ._reader import FeedReader
from .models import Page
from .record import MAX_BATCH_RECORDS, Record

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


class Table:
    """The winning record of each key that is present at one commit, in key order.

    Iterating it yields records. DuckDB, Polars and other readers of the Arrow stream protocol take it as it is.
    """

    def __init__(self, feed: FeedReader, at: Page, prefix: str | None, history: bool = False) -> None:
        self.commit = at.commit
        self._feed = feed
        self._cursor = at.end  # Unlike the commit's number, it cannot read a new feed of the same name.
        self._prefix = prefix
        self._history = history
        self._arrow: pa.Table | None = None

    def __repr__(self) -> str:
        return f"Table({self._feed.name!r}, commit={self.commit})"

    def __iter__(self) -> Iterator[Record]:
        if self._history:
            raise TypeError("a history has columns, not records: use to_arrow(), to_pandas() or to_polars()")
        query = {"at": self._cursor, "prefix": self._prefix, "limit": MAX_BATCH_RECORDS}
        return self._feed._transport.items(Record, "records", f"{self._feed._path}/table", query)

    def to_arrow(self, types: Mapping[str, pa.DataType] | None = None) -> pa.Table:
        """Returns the data's columns, with the types that `sealfeed table` gives them in Parquet. `types` overrides some."""
        from ._arrow.scan import read_table  # It needs an extra.

        if types:
            return read_table(self._feed, self._cursor, self._prefix, types, self._history)
        if self._arrow is None:  # DuckDB asks several times for one query.
            self._arrow = read_table(self._feed, self._cursor, self._prefix, {}, self._history)
        return self._arrow

    def to_pandas(self, types: Mapping[str, pa.DataType] | None = None) -> pd.DataFrame:
        """Returns a DataFrame backed by Arrow, so that an integer column with nulls does not turn into floats."""
        import pandas as pd

        return self.to_arrow(types).to_pandas(types_mapper=pd.ArrowDtype)

    def to_polars(self, types: Mapping[str, pa.DataType] | None = None) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.to_arrow(types))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)
