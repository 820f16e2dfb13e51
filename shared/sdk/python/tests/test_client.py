"""What the shared scenarios do not cover, because only this client has it."""

import gzip
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

import sealfeed


def test_each_error_code_has_its_class():
    source = (Path(__file__).parents[3] / "api" / "error.go").read_text()
    assert {kind.code for kind in sealfeed.SealfeedError.__subclasses__()} == set(re.findall(r'Code = "(\w+)"', source))


def test_values_are_native(feed):
    feed.append([{"key": "a", "value": {"total": Decimal("12.50"), "n": 2**64}}, {"value": b"\xff"}, {"value": "text"}], seal=True)
    values = [record.value for record in feed.read()]
    assert repr(values) == repr([{"total": Decimal("12.50"), "n": 2**64}, b"\xff", "text"])


def test_an_edited_value_is_what_gets_appended(feed):
    feed.append({"key": "a", "version": 3, "value": {"n": 1}, "fingerprint": "0a"}, seal=True)
    record = feed.latest("a")
    record.value["n"] = True
    feed.append(record, seal=True)
    stored = feed.latest("a")
    assert (stored.payload, stored.version, stored.fingerprint) == (b'{"n":true}', 3, None)


@pytest.mark.parametrize("bad", [{"value": float("nan")}, {"value": "\ud800"}, {"value": {1, 2}}, "text", {"key": "a"}, {"valeu": 1}])
def test_a_bad_record_is_named_and_its_batch_is_not_stored(feed, bad):
    with pytest.raises(sealfeed.InvalidRecordError) as raised:
        feed.append([{"value": 1}, bad], seal=True)
    assert (raised.value.index, feed.info().head) == (1, 0)


def test_an_append_of_several_batches_says_how_far_it_came_and_can_be_repeated(feed):
    records = [{"value": n} for n in range(10_002)]
    with pytest.raises(sealfeed.InvalidRecordError) as raised:
        feed.append([*records[:-1], {"key": "no value"}], idempotency_key="load")
    assert (raised.value.stored, raised.value.index) == (10_000, 10_001)
    feed.append(records, idempotency_key="load", seal=True)
    assert [record.value for record in feed.read()] == list(range(10_002))


def test_a_stream_seals_on_success_and_aborts_on_an_exception(feed):
    with feed.open_stream() as stream:
        stream.append({"value": 1})
    with pytest.raises(ZeroDivisionError), feed.open_stream() as failed:
        failed.append({"value": 1 / n} for n in range(10_002, -1, -1))
    assert (stream.commit, failed.info().state, [commit.records for commit in feed.log()]) == (1, "aborted", [1])


def test_a_time_needs_its_zone(feed):
    with pytest.raises(sealfeed.InvalidRequestError, match="no zone"):
        feed.page(datetime(2026, 1, 1))
    assert feed.page(datetime(2026, 1, 1).astimezone()).records == []


def test_following_waits_for_the_next_commit(feed):
    feed.append({"value": 1}, seal=True)
    records = feed.read(follow=True)
    assert next(records).value == 1
    feed.append({"value": 2})
    assert next(records).value == 2


def test_settings_and_previews(client, feed):
    assert feed.update(retention={"max_commits": 5}, import_={"key": "id"}).import_ == {"key": "id"}
    assert feed.update(retention={}).retention is None
    feed.append({"key": "a", "value": 1}, seal=True)
    feed.fork(feed.name + "-b").append({"key": "a", "value": 2}, seal=True)
    assert [(c.key, c.take, c.right.offset) for c in client.preview_merge(feed.name, feed.name + "-b")] == [("a", "right", 1)]
    assert feed.name in [info.name for info in client.feeds()]


def test_requests_to_another_host_are_compressed(url, feed):
    sent = []

    def relay(request):
        sent.append(request)
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        answer = httpx.request(request.method, url + request.url.raw_path.decode(), headers=headers, content=request.content, timeout=120)
        return httpx.Response(answer.status_code, content=answer.content)

    with sealfeed.Client("http://sealfeed.invalid", http=httpx.Client(transport=httpx.MockTransport(relay))) as remote:
        remote.transact({feed.name: [{"value": "x" * 5000}]}, seal=True)
    assert (sent[0].headers["Content-Type"], len(gzip.decompress(sent[0].content)) > 5000) == ("application/octet-stream", True)
    assert feed.record(0).value == "x" * 5000


def test_process_retries_splits_large_output_and_sets_bad_output_aside(client, feed):
    out = client.create_feed(feed.name + "-out")
    feed.append([{"key": key, "value": 0} for key in ["flaky", "a", "huge", "b", "empty", "c"]], seal=True)
    calls = []

    def transform(record):
        calls.append(record.key)
        if calls == ["flaky"]:
            raise TimeoutError
        odd = {"huge": {"value": "x" * (2 << 20)}, "empty": {"key": "k", "value": None}}
        return odd.get(record.key) or [{"key": record.key, "value": os.urandom(400_000).hex()}] * 2

    result = client.subscription(feed.name, feed).process(transform, output=out.name, dead_letter=feed.name + ".dead", retries=1)
    assert result == sealfeed.ProcessResult(records=6, outputs=8, dead_letters=2)
    assert calls == ["flaky", "flaky", "a", "huge", "huge", "b", "empty", "empty", "c"]
    assert [record.key for record in out.read(payload=False)][::2] == ["flaky", "a", "b", "c"]
    assert [record.key for record in client.feed(feed.name + ".dead").read()] == ["huge", "empty"]


@pytest.mark.parametrize("group", [False, True])
def test_workers_side_by_side_store_each_output_once(client, feed, group):
    out = client.create_feed(feed.name + "-out")
    feed.append([{"key": f"k{n % 50}", "value": n} for n in range(600)], seal=True)
    sub = client.subscription(feed.name, feed)
    started = threading.Barrier(3)

    def work(_):
        started.wait()
        return sub.process(lambda record: record, output=out.name, group=group, page_size=20).records

    with ThreadPoolExecutor(3) as pool:
        done = sum(pool.map(work, range(3)))
    assert done + sub.process(lambda record: record, output=out.name).records == 600
    assert sorted((record.value for record in out.read()), key=lambda n: n % 50) == sorted(range(600), key=lambda n: n % 50)


def test_a_handlers_own_conflict_is_not_taken_for_the_consumers(client, feed):
    def handler(_):
        raise sealfeed.PositionConflictError("of another subscription")

    feed.append({"value": 1}, seal=True)
    sub = client.subscription(feed.name, feed)
    with pytest.raises(sealfeed.PositionConflictError, match="another"):
        sub.consume(handler)
    assert sub.info().backlog == 1


def test_a_function_that_has_not_run_moves_nothing(client, feed):
    async def coroutine(_):
        pass

    async def async_generator(given):
        yield given

    def generator(given):
        yield given

    out = client.create_feed(feed.name + "-out")
    feed.append({"value": 1}, seal=True)
    sub = client.subscription(feed.name, feed)
    for handler in (coroutine, async_generator, generator):
        with pytest.raises(sealfeed.FatalError, match="has not run"):
            sub.consume(handler)
    for transform in (coroutine, async_generator):
        with pytest.raises(sealfeed.FatalError, match="has not run"):
            sub.process(transform, output=out.name, dead_letter=feed.name + ".dead")
    assert sub.info().backlog == 1
    assert sub.process(generator, output=out.name).outputs == 1
