"""Writes and reads files with other programs' libraries: COMMAND PATH."""

import json
import sys
from datetime import date, datetime
from pathlib import Path

import blake3
import openpyxl
import polars as pl
import pyarrow as pa
from pyarrow import dataset

SALES = pa.table({"region": ["a/b", "é x", None, "a/b"], "year": [2024, 2025, 2024, 9], "n": [1, 2, 3, 4]})


def workbook(path: Path) -> None:
    """A title, a gap and a margin, and a second sheet that is empty."""
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet["B1"] = "Sales report"
    sheet.append([])
    sheet.append([None, "Item Code", "Amount", "Day", "At", "Paid", "Note"])
    sheet.append([None, "00123", 1.234, date(2024, 1, 31), datetime(2024, 1, 31, 9, 30), True, 'a, "b"'])
    sheet.append([None, "A7", 2, date(2024, 2, 1), datetime(2024, 2, 1), False, None])
    book.create_sheet("Other")
    book.save(path)
    book["Other"].append(["x"])
    book["Other"].append([5])
    book.save(path.with_name("two.xlsx"))


if __name__ == "__main__":
    command, path = sys.argv[1], Path(sys.argv[2])
    if command == "workbook":
        workbook(path)
    elif command == "write-partitions":
        dataset.write_dataset(
            SALES, path, format="parquet", partitioning=["region", "year"], partitioning_flavor="hive"
        )
    elif command == "read-partitions":
        json.dump(dataset.dataset(path, partitioning="hive").to_table().sort_by("n").to_pylist(), sys.stdout)
    elif command == "read-lines":
        json.dump(pl.read_ndjson(path).to_dicts(), sys.stdout)
    else:
        print(f"blake3:{blake3.blake3(path.read_bytes()).hexdigest()}", end="")
