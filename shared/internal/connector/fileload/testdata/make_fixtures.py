"""Writes the workbooks and Parquet files of this folder, with writers that share no code with Sealfeed.

pip install openpyxl xlsxwriter pyarrow && python make_fixtures.py
"""

import datetime as dt
import uuid
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

# Each is a key, a value and the cell's format.
CELLS = [
    ("text", "007", "General"),
    ("spaces", " a\nb <&> é ", "General"),
    ("integer", 42, "General"),
    ("code", 7, "000"),
    ("price", 0.9, "0.00"),
    ("unrounded", 1234.5678, "#,##0.00"),
    ("money", -1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)'),
    ("percent", 0.125, "0.00%"),
    ("small", 1e-7, "General"),
    ("large", 123456789012345, "0.00E+00"),
    ("days", 3, '0.0 "days"'),
    ("date", dt.date(2026, 12, 24), "dd/mm/yyyy"),
    ("early", dt.date(1904, 2, 1), "mm-dd-yy"),
    ("moment", dt.datetime(2026, 12, 24, 17, 30, 5), "m/d/yy h:mm"),
    ("hidden time", dt.datetime(2026, 12, 24, 17, 30), "yyyy-mm-dd"),
    ("time", dt.time(9, 5), "h:mm AM/PM"),
    ("duration", dt.timedelta(hours=36, minutes=1), "[h]:mm"),
    ("flag", True, "General"),
    ("empty", None, "0.00"),
]


def cells(name: str, mac: bool = False, iso_dates: bool = False) -> None:
    book = openpyxl.Workbook(iso_dates=iso_dates)
    if mac:
        book.epoch = CALENDAR_MAC_1904
    sheet = book.active
    sheet["B1"] = "Price list"
    sheet["B3"], sheet["C3"] = "id", "v"
    for row, (key, value, number_format) in enumerate(CELLS, start=4):
        sheet.cell(row, 2, key)
        sheet.cell(row, 3, value).number_format = number_format
    book.create_sheet("Unused")
    book.save(name)


def two_sheets() -> None:
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["id", "v"])
    book.active.append(["never calculated", "=1+1"])
    prices = book.create_sheet("Prices")
    for row in [["id", "v"], ["a", 1], ["b", "NA"], [], ["Total", 1]]:
        prices.append(row)
    book.save("two_sheets.xlsx")


def formulas() -> None:
    with xlsxwriter.Workbook("formulas.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "v"])
        sheet.write_column(1, 0, ["number", "text", "error", "rich", "escapes"])
        sheet.write_formula(1, 1, "=1/2", book.add_format({"num_format": "0.00"}), 0.5)
        sheet.write_formula(2, 1, '="a"&"b"', None, "ab")
        sheet.write_formula(3, 1, "=NA()", None, "#N/A")
        sheet.write_rich_string(4, 1, "one ", book.add_format({"bold": True}), "two")
        sheet.write_string(5, 1, "a\x01_x0041_")


def uncalculated() -> None:
    with xlsxwriter.Workbook("uncalculated.xlsx") as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([["id", "v", "twice"], [1, "a", "=A2*2"], [2, "b", "=A3*2"], ["Total", "=COUNTA(B2:B3)"]]):
            sheet.write_row(row, 0, values)


def units() -> None:
    book = openpyxl.Workbook()
    book.active.append(["id", "v"])
    for row, number_format in enumerate(["#,##0.00 USD", "0 km", "Rs 0.00", "mm:ss.0"], start=2):
        book.active.append([number_format, 0.5])
        book.active.cell(row, 2).number_format = number_format
    book.save("units.xlsx")


def empty_groups() -> None:
    table = pa.table({"id": ["1", "2"], "v": ["a", "b"]})
    with pq.ParquetWriter("empty_groups.parquet", table.schema, store_schema=False) as writer:
        for part in [table.slice(0, 0), table, table.slice(0, 0)]:
            writer.write_table(part)


def parquet() -> None:
    moment = dt.datetime(2026, 12, 24, 17, 30, 5, 120000)
    point = pa.struct([("y", pa.list_(pa.list_(pa.int8()))), ("x", pa.string())])
    table = pa.table(
        {
            "id": pa.array([2**63 - 1, -1], pa.int64()),
            "unsigned": pa.array([2**64 - 1, None], pa.uint64()),
            "float": pa.array([0.1, float("nan")], pa.float32()),
            "double": pa.array([0.1 + 0.2, 1e300]),
            "decimal": pa.array([Decimal("12345678901234567890.10"), Decimal("-0.05")], pa.decimal128(30, 2)),
            "flag": [True, None],
            "text": ["007", ""],
            "bytes": [b"\x00\xff", None],
            "date": [moment.date(), dt.date(1960, 1, 1)],
            "time": [moment.time(), None],
            "local": pa.array([moment, None], pa.timestamp("ms")),
            "utc": pa.array([moment, None], pa.timestamp("ns", "UTC")),
            "uuid": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
            "list": pa.array([[{"y": [[1, None], [], None, [2]], "x": "a"}, None], []], pa.list_(point)),
            "map": pa.array([[("b", 1), ("a", None)], None], pa.map_(pa.string(), pa.int32())),
            "nothing": [None, None],
        }
    )
    pq.write_table(table, "types.parquet", row_group_size=1, store_schema=False, write_statistics=False)
    old = pa.table({"id": [1], "at": [moment], "half": pa.array([1.5], pa.float32()).cast(pa.float16())})
    pq.write_table(old, "int96.parquet", use_deprecated_int96_timestamps=True, store_schema=False)


cells("cells.xlsx")
cells("cells_1904.xlsx", mac=True)
cells("cells_iso.xlsx", iso_dates=True)
two_sheets()
formulas()
uncalculated()
units()
empty_groups()
parquet()
