"""Serve moto 5.1.22 on loopback with atomic conditional writes: atomic_moto.py PORT_FILE.

It picks a free port, and writes its number to PORT_FILE once it is listening.

Stock moto lets two racing conditional writes both win, copies the whole table for every
transaction, and sorts it for every query. This runs DynamoDB and S3 requests one at a time,
copies only the items touched, and sorts only the partition that is asked for.
"""

import copy
import logging
import os
import socket
import sys
import threading
import types
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

listener = socket.create_server(("127.0.0.1", 0), backlog=512)
PORT: int = listener.getsockname()[1]
os.environ["MOTO_PORT"] = str(PORT)

from moto.dynamodb import models  # noqa: E402 (moto reads MOTO_PORT on import)
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app  # noqa: E402
from werkzeug.serving import make_server  # noqa: E402

operations: list[dict[str, Any]] = []
table_lock, blob_lock = threading.Lock(), threading.Lock()
moto = DomainDispatcherApplication(create_backend_app)
transact = models.DynamoDBBackend.transact_write_items
query = models.Table.query


def snapshot(table: object) -> object:
    """Copy as much of a table as rolling back the current transaction needs."""
    if not isinstance(table, models.Table):
        return copy.deepcopy(table)
    saved = copy.copy(table)
    saved.items = copy.copy(table.items)
    for operation in operations:
        if operation.get("TableName") != table.name:
            continue
        key = operation.get("Key") or operation["Item"]
        partition = models.DynamoType(key[table.hash_key_attr])
        if partition not in table.items:
            continue
        if not table.has_range_key:
            saved.items[partition] = copy.deepcopy(table.items[partition])
            continue
        if saved.items[partition] is table.items[partition]:
            saved.items[partition] = dict(table.items[partition])
        sort = models.DynamoType(key[table.range_key_attr])
        if sort in saved.items[partition]:
            saved.items[partition][sort] = copy.deepcopy(table.items[partition][sort])
    if table.stream_shard:
        saved.stream_shard = copy.copy(table.stream_shard)
        saved.stream_shard.items = list(table.stream_shard.items)
        saved.stream_shard.table = saved
    return saved


def transact_noting_items(self: models.DynamoDBBackend, items: list[dict[str, Any]]) -> None:
    operations[:] = [operation for item in items for operation in item.values()]
    transact(self, items)


def query_one_partition(self: models.Table, hash_key: models.DynamoType, *args: object, **options: object) -> object:
    """Query a table that has only that partition. The stack's table has no secondary index."""
    partition = copy.copy(self)
    partition.items = {hash_key: self.items[hash_key]} if hash_key in self.items else {}
    return query(partition, hash_key, *args, **options)


def app(environ: dict[str, Any], start_response: Callable[..., object]) -> Iterable[bytes]:
    target = environ.get("HTTP_X_AMZ_TARGET", "")
    if target.startswith("AmazonSQS"):  # A long poll must not hold a lock.
        return moto(environ, start_response)
    with table_lock if target.startswith("DynamoDB") else blob_lock:
        return list(moto(environ, start_response))


models.copy = types.SimpleNamespace(deepcopy=snapshot, copy=copy.copy)
models.DynamoDBBackend.transact_write_items = transact_noting_items
models.Table.query = query_one_partition
logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", PORT, app, threaded=True, fd=listener.fileno())
Path(sys.argv[1]).write_text(str(PORT))
server.serve_forever()
