"""Writes the files of this folder, with writers that share no code with Sealfeed.

pip install pyarrow pandas duckdb polars && python make_fixtures.py
"""

import json
import random
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def same_rows() -> None:
    """Writes one table in each codec, encoding and version of a page, and as rows.ndjson."""
    draw = random.Random(1)
    rows = [
        {
            "flag": draw.choice([True, False, None]),
            "list": draw.choice([None, [], [None, {"x": [i, None], "y": None}], [{"x": [], "y": "é"}]]),
            "long": draw.choice([None, i, -(2**63), 2**63 - 1]),
            "none": None,
            "real": draw.choice([None, i + 0.5]),
            "text": draw.choice([None, "", f"row {i // 7}"]),
        }
        for i in range(150)
    ]
    Path("rows.ndjson").write_text("".join(json.dumps(row, separators=(",", ":"), ensure_ascii=False) + "\n" for row in rows), "utf-8")
    table = pa.Table.from_pylist(rows)
    table = table.set_column(3, "none", table["none"].cast(pa.int32()))
    lean = {"store_schema": False, "write_statistics": False, "write_batch_size": 40, "data_page_size": 1}
    for codec, version in [("none", "2.0"), ("snappy", "1.0"), ("gzip", "2.0"), ("brotli", "1.0"), ("lz4", "2.0")]:
        pq.write_table(table, f"rows_{codec}.parquet", compression=codec, data_page_version=version, **lean)
    for name, encodings in {
        "prefixes": {"long": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "flag": "RLE"},
        "split": {"long": "BYTE_STREAM_SPLIT", "real": "BYTE_STREAM_SPLIT", "text": "DELTA_LENGTH_BYTE_ARRAY"},
    }.items():
        pq.write_table(table, f"rows_{name}.parquet", use_dictionary=False, column_encoding=encodings, row_group_size=100, **lean)
    pq.write_table(table, "rows_checksums.parquet", compression="none", write_page_checksum=True, **lean)
    duckdb.register("source", table)
    duckdb.sql("copy source to 'rows_duckdb.parquet' (parquet_version V2, compression zstd)")
    pl.DataFrame(table).write_parquet("rows_polars.parquet")


def frames() -> None:
    frame = pd.DataFrame({"v": [5, 6, 7]})
    frame.to_parquet("index_default.parquet")
    frame.set_axis(pd.RangeIndex(2020, 2023, name="year")).to_parquet("index_years.parquet")
    frame.set_axis(pd.RangeIndex(9, 2, -3)).to_parquet("index_range.parquet")
    frame.set_axis(pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])).to_parquet("index_levels.parquet")
    pd.DataFrame({"month": pd.period_range("2024-01", periods=1, freq="M")}).to_parquet("period.parquet")
    pq.write_table(pa.table({"took": pa.array([[90]], pa.list_(pa.duration("s")))}), "duration.parquet")


def edges() -> None:
    pq.write_table(pa.table({"v": pa.array([1.5, -(2**-24), float("inf")], pa.float32()).cast(pa.float16())}), "half.parquet")
    duckdb.sql("copy (select 'infinity'::date d, '-infinity'::timestamp ts, '24:00:00'::time t) to 'infinity.parquet'")
    duckdb.sql("copy (select interval 1 day v) to 'interval.parquet'")
    many = pa.repeat(pa.scalar(0, pa.int8()), 50_000_000)
    pq.write_table(pa.table({"v": pa.ListArray.from_arrays([0, len(many)], many)}), "long_list.parquet", compression="zstd")


same_rows()
frames()
edges()
