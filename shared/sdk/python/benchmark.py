"""Measures the Python client against the server at SEALFEED_URL. `make bench-sdks` runs it."""

from __future__ import annotations

import random
import sys
import time
from collections.abc import Callable

import pandas  # noqa: F401  # Arrow would import it on first use, while the clock runs.
import pyarrow.compute as pc

from sealfeed import Client


def orders(count: int) -> list[dict[str, object]]:
    """Returns records with six columns, each under a key of its own, out of key order."""
    rng = random.Random(1)
    return [
        {
            "key": f"order-{n:07d}",
            "value": {
                "id": f"order-{n:07d}",
                "customer": rng.randrange(5_000_000),
                "status": rng.choice(["placed", "paid", "shipped", "delivered"]),
                "total": rng.randrange(200, 50_000) / 100,
                "day": f"2026-03-{rng.randrange(1, 29):02d}",
                "city": rng.choice(["Lisbon", "Osaka", "Nairobi", "São Paulo"]),
            },
        }
        for n in rng.sample(range(count), count)
    ]


def measure(name: str, count: int, work: Callable[[], int]) -> None:
    started = time.perf_counter()
    used = time.process_time()
    done = work()
    seconds = time.perf_counter() - started
    if done != count:
        sys.exit(f"{name} handled {done} records, not {count}")
    print(f"python  {name:<14}{count / seconds:>12.0f} records/s  {seconds:6.2f} s  {time.process_time() - used:6.2f} s of processor")


def main(count: int) -> None:
    records = orders(count)
    with Client() as client:
        feed = client.create_feed("python")
        measure("append", count, lambda: feed.append(records, seal=True).count)
        records.clear()
        table = feed.table()
        measure("to_arrow", count, lambda: len(table.to_arrow()))
        if pc.count_distinct(table.to_arrow()["id"]).as_py() != count:
            sys.exit("the table does not have each order once")
        measure("write(frame)", count, lambda: client.create_feed("python-frame").write(table.to_arrow(), key="id").count)
        measure("read", count, lambda: sum(1 for _ in feed.read()))


if __name__ == "__main__":
    main(int(sys.argv[1]))
