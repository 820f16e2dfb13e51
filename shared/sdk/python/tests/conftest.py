"""The tests run against the real server: the program that SEALFEED_BIN names."""

import json
import os
import socket
import subprocess
import uuid

import httpx
import pytest

import sealfeed


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [os.environ["SEALFEED_BIN"], "serve", "--dir", tmp_path_factory.mktemp("data"), "--listen", address]
    with pytest.MonkeyPatch.context() as patch, subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        patch.setenv("SEALFEED_URL", f"http://{address}")
        patch.delenv("SEALFEED_TOKEN", raising=False)
        try:
            with sealfeed.Client(retries=30) as client:
                client.info()
            yield f"http://{address}"
        finally:
            server.kill()


@pytest.fixture
def client(url):
    with sealfeed.Client() as client:
        yield client


@pytest.fixture
def feed(client):
    return client.create_feed(uuid.uuid4().hex)


@pytest.fixture
def cli(url):
    def run(*arguments):
        return subprocess.run([os.environ["SEALFEED_BIN"], *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout

    return run


@pytest.fixture
def parquet_of(cli, tmp_path):
    """Returns what `sealfeed table` writes for a feed."""
    import pyarrow.parquet

    def read(feed, *arguments):
        cli("table", feed.name, "--out", tmp_path / "table.parquet", *arguments)
        return pyarrow.parquet.read_table(tmp_path / "table.parquet")

    return read


@pytest.fixture
def put_json(url):
    """Commits payloads byte for byte, under their keys."""

    def put(feed, payloads):
        lines = "\n".join(f'{{"key":{json.dumps(key)},"value":{payload}}}' for key, payload in payloads.items())
        headers = {"Content-Type": "application/x-ndjson"}
        httpx.post(f"{url}/v1/feeds/{feed.name}/records?seal=true", content=lines, headers=headers, timeout=120).raise_for_status()

    return put


@pytest.fixture
def orders(feed):
    """A feed with updates, a delete, a late lower version, a new column and a record with no key."""
    rows = [{"key": f"o{n}", "version": 2, "value": {"total": n + 0.5, "items": n, "zip": f"0{n}", "paid": n % 2 == 0}} for n in range(6)]
    feed.append(rows, seal=True)
    feed.append([{"key": "o1", "version": 3, "tombstone": True}, {"key": "o2", "version": 1, "value": {"total": -1.5}}], seal=True)
    feed.append([{"key": "o3", "version": 3, "value": {"total": 30.25, "note": 'a "gift"'}}, {"value": {"total": 1000}}], seal=True)
    return feed
