"""A server, and the engines that read it. Each is connected by the lines that `sealfeed iceberg connect` prints, and no code of ours."""

import importlib.util
import json
import os
import re
import shlex
import socket
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

PROGRAM = os.environ["SEALFEED_BIN"]


class Server:
    """`sealfeed serve` with a root token. The environment leads to it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        os.environ["SEALFEED_URL"] = f"http://{self.address}"
        self.start()

    def start(self) -> None:
        command = [PROGRAM, "serve", "--dir", self.folder / "data", "--listen", self.address, "--token", "root", "--log-level", "warn"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.process.stdout
        assert self.process.stdout.readline(), "the server did not start"

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def text(self, *arguments: object) -> str:
        command = [PROGRAM, "--token", "root", *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=self.folder).stdout

    def run(self, *arguments: object) -> Any:
        return json.loads(self.text(*arguments))

    def table(self, feed: str, at: object = "head") -> pa.Table:
        self.run("table", feed, "--at", at, "--out", "table.parquet")
        return pq.read_table(self.folder / "table.parquet")


class PyIceberg:
    name = "pyiceberg"

    def __init__(self, server: Server) -> None:
        self.names: dict[str, Any] = {}
        exec(server.text("iceberg", "connect", self.name), self.names)
        self.catalog = self.names["catalog"]

    def read(self, table: str, snapshot: int | None = None, where: str = "true") -> pa.Table:
        return self.catalog.load_table(table).scan(row_filter=where, snapshot_id=snapshot).to_arrow()


class Polars(PyIceberg):
    name = "polars"

    def read(self, table: str, snapshot: int | None = None, where: str = "true") -> pa.Table:
        frame = self.names["pl"].scan_iceberg(self.catalog.load_table(table), snapshot_id=snapshot)
        return frame.sql(f"SELECT * FROM self WHERE {where}").collect().to_arrow()


def folder_of(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec
    assert spec.submodule_search_locations
    return Path(spec.submodule_search_locations[0])


class DuckDB:
    def __init__(self, server: Server) -> None:
        self.out = server.folder / "duckdb.parquet"
        self.setup = "SET autoinstall_known_extensions = false;\n"
        for name in ("httpfs", "avro", "iceberg"):
            self.setup += f"LOAD '{next(folder_of(f'duckdb_extension_{name}').rglob('*.duckdb_extension'))}';\n"
        self.setup += server.text("iceberg", "connect", "duckdb")

    def run(self, script: str) -> str:
        command = [folder_of("duckdb_cli") / "duckdb", "-init", os.devnull, "-bail"]
        done = subprocess.run(command, input=self.setup + script, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def read(self, table: str, snapshot: int | None = None, where: str = "true") -> pa.Table:
        namespace, _, name = table.rpartition(".")
        at = f"AT (VERSION => {snapshot})" if snapshot else ""
        self.run(f"""COPY (FROM sealfeed."{namespace}"."{name}" {at} WHERE {where}) TO '{self.out}';""")
        return pq.read_table(self.out)


class Spark:
    def __init__(self, server: Server) -> None:
        from pyspark.sql import SparkSession

        lines = re.sub(r"\$\{SEALFEED_TOKEN[^}]*\}", os.environ["SEALFEED_TOKEN"], server.text("iceberg", "connect", "spark"))
        settings = dict(word.split("=", 1) for word in shlex.split(lines, comments=True) if word.startswith("spark.sql."))
        self.out = server.folder / "spark"
        settings |= {
            "spark.driver.extraClassPath": os.environ["ICEBERG_JARS"] + "/*",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.sql.catalog.sealfeed.cache-enabled": "false",
            "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
            "spark.sql.warehouse.dir": str(server.folder / "warehouse"),
            "spark.ui.enabled": "false",
        }
        self.session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()

    def read(self, table: str, snapshot: int | None = None, where: str = "true") -> pa.Table:
        at = f"VERSION AS OF {snapshot}" if snapshot else ""
        self.session.sql(f"SELECT * FROM sealfeed.{table} {at} WHERE {where}").write.parquet(str(self.out), mode="overwrite")
        return pq.read_table(self.out)
