"""A Lambda function for an EventBridge rule on commit events. It keeps a Delta table for each feed that the rule matches.

It needs SEALFEED_URL, a SEALFEED_TOKEN with the read scope, and DELTA_ROOT, such as s3://lake/sealfeed.
An event is only a cue: `sync` goes to the feed's head, so events may repeat, overlap or come out of order.
"""

import dataclasses
import os
from typing import Any

from sealfeed import Client
from sealfeed.delta import sync

client = Client()


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    feed = client.feed(event["detail"]["feed"])
    return dataclasses.asdict(sync(feed, f"{os.environ['DELTA_ROOT'].rstrip('/')}/{feed.name}"))
