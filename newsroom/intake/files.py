"""Articles from the rows of a CSV, JSON Lines or Parquet file."""

from collections.abc import Iterator
from typing import Any

from newsroom.intake.importing import Importer, ImportRow
from newsroom.tables import Column, RowError, Table, TableError

_DATES = ("published", "publication date", "published date", "date published", "publish date")
COLUMNS = [
    Column("id", ("article id", "cms id", "post id", "story id", "guid"), required=False),
    Column("url", ("link", "permalink", "article url", "canonical url"), required=False),
    Column("title", ("headline", "post title", "article title")),
    Column("published_at", (*_DATES, "pub date", "post date", "date"), required=False),
    Column("section", ("category",), required=False),
    Column("topic", required=False),
    Column("text", ("body", "content", "post content", "description", "summary"), required=False),
    Column("image_url", ("image", "thumbnail"), required=False),
]
# How databases and data frames export a missing value.
_MISSING = {"NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NA", "NaN", "nan", "NaT", "None"}
_MISSING |= {"0000-00-00", "0000-00-00 00:00:00"}
_NOT_FREE_TEXT = ("url", "published_at", "image_url")


def rows_of(table: Table, importer: Importer) -> Iterator[ImportRow]:
    """An empty cell keeps the stored value, like a field that a PUT leaves out."""
    if "id" not in table and "url" not in table:
        raise TableError(f"{table.name} needs a column named 'id' or 'url'.")

    def skip(error: RowError) -> None:
        importer.skip(error.place, error.reason)

    for row in table.rows(skip):
        fields: dict[str, Any] = {
            name: text
            for name, text in row.cells.items()
            if text and not (name in _NOT_FREE_TEXT and text in _MISSING)
        }
        try:
            if "published_at" in fields:
                fields["published_at"] = row.time("published_at")
        except RowError as error:
            skip(error)
        else:
            yield ImportRow(table.place(row.line), fields)
