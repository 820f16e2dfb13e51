"""Measures a large feed's Iceberg table: what its refreshes write and take, and DuckDB's scan of it beside one plain file."""

import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from rig import DuckDB, Server

FEED = "bench.orders"
ROWS_IN_A_LOAD = 2_500_000
SCAN = "SELECT count(*), sum(amount), max(name), max(email), max(city), max(updated), max(status), max(note) FROM {};\n"


def write_rows(duckdb: DuckDB, path: Path, numbers: str, status: str) -> None:
    duckdb.run(f"""COPY (
        SELECT format('C{{:09d}}', i) id, format('Customer {{:07d}}', n % 10000000) AS name,
            format('u{{:010x}}@example.com', n >> 24) email,
            ['Zürich', 'São Paulo', 'Nairobi', 'Osaka'][1 + (n % 4)::int] city, ((n % 10000000) / 100)::decimal(18, 2) amount,
            make_timestamp(1700000000000000 + (n % 30000000)::bigint * 1000000) updated, '{status}' status,
            format('Order {{:016x}} by the nightly sync job', hash(n)) note
        FROM (SELECT i, hash(i) n FROM {numbers})) TO '{path}';""")


def refresh(server: Server, what: str) -> None:
    """Starts the server anew, so that its peak memory is that of the refresh."""
    server.kill()
    server.start()
    start = time.monotonic()
    server.run("feed", "update", FEED, "--iceberg", "7d")
    table = server.run("iceberg", "refresh", FEED)
    seconds = time.monotonic() - start
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]
    share = table["written"] / table["bytes"]
    print(f"| {what} | {seconds:.1f} s | {table['written'] / 1e6:.1f} MB, {share:.1%} | {int(peak) / 1e3:.0f} MB |", flush=True)


def scan(server: Server, duckdb: DuckDB, what: str) -> None:
    """Each run is a new process, so that DuckDB has cached nothing."""
    duckdb.run(f"COPY (FROM sealfeed.{FEED}) TO '{server.folder / 'plain.parquet'}' (COMPRESSION zstd);")
    seconds, answers = [], set()
    for source in (f"sealfeed.{FEED}", f"'{server.folder / 'plain.parquet'}'"):
        outputs = [duckdb.run(".mode csv\n.print START\n.timer on\n" + SCAN.format(source)).partition("START")[2] for _ in range(3)]
        seconds.append(statistics.median(float(re.findall(r"real (\S+)", output)[0]) for output in outputs))
        answers |= {output.partition("Run Time")[0] for output in outputs}
    assert len(answers) == 1, answers
    print(f"| DuckDB's scan {what} | {seconds[0]:.2f} s, and {seconds[1]:.2f} s on one plain file | | |", flush=True)


def measure(server: Server, rows: int, nights: int) -> None:
    duckdb, file = DuckDB(server), server.folder / "rows.parquet"
    for first in range(0, rows, ROWS_IN_A_LOAD):
        write_rows(duckdb, file, f"range({first}, {min(first + ROWS_IN_A_LOAD, rows)}) t(i)", "open")
        server.run(*(("append", FEED, "--file") if first else ("load", FEED)), file, "--key", "id")
    server.run("maintain", FEED)
    print("| Step | Time | Written, of the table | Server's peak |\n| --- | --- | --- | --- |")
    refresh(server, "the first refresh")
    for night in range(1, nights + 1):
        write_rows(duckdb, file, f"range({rows}) t(i) WHERE hash(i, {night}) % 100 = 0", f"night {night}")
        server.run("append", FEED, "--file", file, "--key", "id")
        refresh(server, f"after change {night} of 1%")
        if night in (1, nights):
            scan(server, duckdb, "then")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        os.environ["SEALFEED_TOKEN"] = "root"
        try:
            measure(server, rows=int(sys.argv[1]), nights=15)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
