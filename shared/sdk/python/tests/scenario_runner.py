"""Does the steps of shared/sdk/scenarios with the Python client: a line of JSON in, a line out."""

import base64
import dataclasses
import json
import re
import sys
from decimal import Decimal

import sealfeed


def show(records):
    def one(r):
        payload = base64.b64encode(r.payload or b"").decode()
        offset = r.offset if r.commit else 0
        return {"key": r.key, "version": r.version, "offset": offset, "payload": payload, "tombstone": r.tombstone, "headers": r.headers}

    return {"records": [one(r) for r in records]}


def show_change(change):
    before, after = (side and side.payload.decode(errors="replace") for side in (change.before, change.after))
    assert change.change == ("added" if before is None else "deleted" if after is None else "updated")
    return {"key": change.key, "before": before, "after": after, "fields": change.fields}


def native(records):
    return [{"key": r["key"], "value": base64.b64decode(r["value_base64"])} if "value_base64" in r else r for r in records]


def copy_good_record(record):
    if record.key == "fatal":
        raise sealfeed.FatalError("the database is down")
    if (record.key or "").startswith("bad"):
        raise ValueError(f"{record.key} is bad")
    if (record.key or "").startswith("bare"):
        return {"key": record.key, "value": record.value}
    return [record]


def clone(feed, restore):
    snapshot = feed.snapshot()
    restore.begin(snapshot.info.feed)
    for entry in feed.ledger():
        restore.add_ledger_entry(entry)
    for segment in snapshot.segments():
        restore.add_segment(segment)
    snapshot.release()
    restore.add_subscription({"name": "cloned", "segments": [{"segments": "0-127", "position": feed.head().cursor}]})
    return restore.finish(snapshot.info.lineage)


def on_feed(client, step):
    get = step.get
    feed = client.feed(step["feed"])
    stream = feed.stream(get("stream", 0))
    mode = get("mode", "RAW")
    match step["op"]:
        case "create":
            return client.create_feed(feed.name).info()
        case "info":
            return feed.info()
        case "source":
            return client.source(step["key"])
        case "report_point":
            last = client.source(step["key"])
            return client.report_source(step["key"], dataclasses.replace(last, revision=last.revision + 1, point=step["as_of"]))
        case "seal_pending":
            return feed.seal_pending()
        case "pinned_info":
            return feed.pin(step["key"]).info()
        case "delete":
            return feed.delete()
        case "append" | "produce" if "stream" in step:
            return stream.append(native(step["records"]))
        case "append" | "produce":
            return feed.append(native(step["records"]), seal=get("seal", False), idempotency_key=get("key"))
        case "open":
            return {"stream": feed.open_stream().number}
        case "seal":
            source = get("source") and sealfeed.Source(**step["source"])
            return {"commit": stream.seal(if_head=get("if_head"), if_erasures=get("if_erasures"), source=source, as_of=get("as_of"))}
        case "abort":
            return stream.abort(force=get("force", False))
        case "read" if "stream" in step:
            return show(stream.read(mode=mode, page_size=step["page_size"]))
        case "read":
            return show(feed.read(get("from"), get("to"), since=get("since"), mode=mode, page_size=step["page_size"]))
        case "copy":
            records = list(feed.read())
            assert all(record.value is not None for record in records)  # Looking at a value must not change it.
            return client.feed(step["into"]).append(records, seal=True)
        case "latest":
            return show(filter(None, [feed.latest(step["key"], at=get("at"))]))
        case "history":
            return show(feed.history(step["key"], page_size=2))
        case "table":
            return show(feed.table(get("at"), prefix=get("prefix")))
        case "diff":
            return {"changes": [show_change(c) for c in feed.diff(get("from"), get("to"), values=True, prefix=get("prefix"), page_size=2)]}
        case "fork":
            return feed.fork(step["into"], at=get("at")).info()
        case "merge":
            return client.merge(feed.name, step["right"], on_conflict=get("on_conflict", "fail"), force=get("force", False))
        case "revert":
            return feed.revert(to=get("to"), commit=get("commit"), force=get("force", False))
        case "trim":
            return feed.trim(step["to"], force=get("force", False))
        case "compact":
            return feed.compact(step["to"])
        case "erase":
            return feed.erase(step["keys"], key_too=get("key_too", False), dry_run=get("dry_run", False))
        case "allow":
            return feed.allow(step["keys"])
        case "suppressed":
            return {"suppressed": feed.suppressed(step["keys"])}
        case "erasure":
            return feed.erasure(step["key"])
        case "erasures":
            return {"listed": len(list(feed.erasures()))}
        case "clone":
            return clone(feed, client.feed(step["into"]).restore("r"))
        case "abort_restore":
            return feed.restore("r").abort()
    return on_subscription(client, client.subscription(step["subscription"], feed), step)


def on_subscription(client, sub, step):
    get = step.get
    match step["op"]:
        case "poll":
            wait = get("wait_ms", 0) / 1000
            page = sub.poll(wait=wait, mode=get("mode", "RAW"), limit=get("limit"), member=get("member"), segments=get("segments"))
            return show(page.records) | {"end": page.end, "more": page.more}
        case "describe":
            return sub.info()
        case "advance":
            return sub.advance(step["end"])
        case "ack":
            return sub.ack(step["offsets"])
        case "seek":
            return sub.seek(step["to"])
        case "join":
            return sub.join(step["member"], lease=60)
        case "unsubscribe":
            return sub.delete()
        case "set_push":
            return sub.set_push(**step["push"])
        case "push":
            return sub.push()
        case "delete_push":
            return sub.delete_push()
        case "redrive":
            return sub.redrive()
        case "transact":
            appends = {part["feed"]: native(part["records"]) for part in step["appends"]}
            return client.transact(appends, subscription=sub, end=step["end"], seal=get("seal", False))
        case "consume":
            seen = []
            sub.consume(seen.extend, group=True, page_size=step["page_size"])
            return show(seen)
        case "process":
            options = {name: step[name] for name in ("output", "dead_letter", "deletes", "group", "page_size") if name in step}
            return sub.process(copy_good_record, retries=0, **options)
    raise NotImplementedError(step["op"])


def main():
    client = None
    for line in sys.stdin.buffer:
        step = json.loads(line, parse_float=Decimal)
        try:
            if step["op"] == "connect":
                client = sealfeed.Client(step["url"], step["token"], retries=step["retries"])
                result = None
            else:
                result = on_feed(client, step)
        except (sealfeed.SealfeedError, sealfeed.FatalError, sealfeed.ProcessError) as error:
            code = re.sub("(?<=.)(?=[A-Z])", "_", type(error).__name__.removesuffix("Error")).lower()
            result = {"error": code, "floor": getattr(error, "floor", None), "detail": str(error)}
        print(json.dumps(dataclasses.asdict(result) if dataclasses.is_dataclass(result) else result or {}, default=str), flush=True)


if __name__ == "__main__":
    main()
