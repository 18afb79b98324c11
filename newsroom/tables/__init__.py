"""Read tables as people really save them, and write CSV that is safe in a spreadsheet.

    table = Table(path, [Column("views", aliases=("impressions",)), Column("time")])
    for row in table.rows():
        row.integer("views"), row.time("time")

Nothing here needs Django, and pyarrow is loaded only for Parquet and `Table.batches`.
"""

from newsroom.tables.errors import RowError, TableError
from newsroom.tables.header import Column
from newsroom.tables.options import add_table_options, table_options
from newsroom.tables.rows import Row
from newsroom.tables.table import Table
from newsroom.tables.writing import csv_lines, write_csv

__all__ = [
    "Column",
    "Row",
    "RowError",
    "Table",
    "TableError",
    "add_table_options",
    "csv_lines",
    "table_options",
    "write_csv",
]
