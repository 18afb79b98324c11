"""A table that can be read by rows or by columns."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from newsroom.tables.rows import RowReader

if TYPE_CHECKING:
    import pyarrow as pa


class Table(RowReader):
    """A CSV, JSON Lines, JSON array or Parquet file, streamed as often as it is asked for.

    Times without an offset are in `zone`. `date_order` ("dmy" or "mdy") and `decimal` ("." or
    ",") settle spellings that the column itself leaves open. `name` stands for the file in errors.
    """

    def batches(
        self, *, times: Sequence[str] = (), numbers: Sequence[str] = ()
    ) -> Iterator["pa.RecordBatch"]:
        """The fast path: the columns that were found, as Arrow batches.

        `times` become timestamp[us, UTC], `numbers` float64 and the rest trimmed text. An empty
        cell is null in an optional column and an error in a required one.
        """
        from newsroom.tables.columnar import read_batches

        return read_batches(self, times, numbers)
