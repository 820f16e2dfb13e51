"""A first program. It needs a server at SEALFEED_URL, and takes the name of a new feed."""

import sys
from decimal import Decimal

from sealfeed import Client

with Client() as sf:
    orders = sf.create_feed(sys.argv[1])
    orders.append([{"key": "a", "value": {"total": Decimal("12.50")}}, {"key": "b", "value": {"total": 3}}], seal=True)
    orders.append([{"key": "a", "value": {"total": Decimal("13.00")}}], seal=True)

    for record in orders.table():
        print(record.key, record.value)
    for change in orders.diff(1, 2, values=True):
        print(change.key, change.change, change.fields)
