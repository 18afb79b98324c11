"""Articles from the rows of a CSV, JSON Lines or Parquet file."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import orjson
from ftfy.fixes import unescape_html

from newsroom import limits
from newsroom.intake.importing import Importer, ImportRow
from newsroom.intake.markup import line_of
from newsroom.intake.statuses import PUBLISHED, UNPUBLISHED, other_kind
from newsroom.tables import Column, Row, RowError, Table, TableError
from newsroom.tables.errors import quoted

_DATES = ("published", "publication date", "published date", "date published", "publish date")
COLUMNS = [
    Column("id", ("article id", "cms id", "post id", "story id", "guid"), required=False),
    Column("url", ("link", "permalink", "article url", "canonical url"), required=False),
    Column("title", ("headline", "post title", "article title")),
    Column("published_at", (*_DATES, "pub date", "post date", "date"), required=False),
    Column("section", ("category",), required=False, nested=True),
    Column("topic", required=False),
    Column("text", ("body", "content", "post content", "description", "summary"), required=False),
    Column("image_url", ("image", "thumbnail", "featured image"), required=False),
    Column("image_srcset", ("srcset",), required=False),
    Column("status", ("post status", "publication status", "is published"), required=False),
    Column("post_type", required=False),
    Column("sections", ("categories",), required=False, nested=True),
    Column("tags", ("tag", "keywords"), required=False, nested=True),
    Column("authors", ("author", "byline", "author name"), required=False, nested=True),
    Column("teaser", ("excerpt", "post excerpt", "standfirst"), required=False),
    Column("kicker", required=False),
    Column("paywalled", ("paywall",), required=False),
    Column("sponsored", required=False),
    Column("fields", required=False, nested=True),
]
# How databases and data frames export a missing value.
_MISSING = {"NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NA", "NaN", "nan", "NaT", "None"}
_MISSING |= {"0000-00-00", "0000-00-00 00:00:00"}
_FREE_TEXT = ("id", "title", "section", "topic", "text")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0"), False)


def rows_of(table: Table, importer: Importer) -> Iterator[ImportRow]:
    """An empty cell keeps the stored value, like a field that a PUT leaves out."""
    if "id" not in table and "url" not in table:
        raise TableError(f"{table.name} needs a column named 'id' or 'url'.")

    def skip(error: RowError) -> None:
        importer.skip(error.place, error.reason)

    for row in table.rows(skip):
        try:
            yield _import_row(row)
        except RowError as error:
            skip(error)


def _import_row(row: Row) -> ImportRow:
    place = row.table.place(row.line)
    fields: dict[str, Any] = {
        name: text
        for name, text in row.cells.items()
        if text and (name in _FREE_TEXT or text not in _MISSING)
    }
    filed = "section" in fields or "sections" in fields
    if kind := other_kind(fields.pop("post_type", ""), filed):
        raise row.error(f"it is no story: its type is {quoted(kind)}")
    if status := fields.get("status", "").lower():
        if status not in PUBLISHED | UNPUBLISHED:
            raise row.error(f"status {quoted(row['status'])} is not published or unpublished")
        # Our own word is stored as a PUT would store it.
        if status in UNPUBLISHED and (status != "unpublished" or "title" not in fields):
            return ImportRow(place, fields, held_back=status)
        fields["status"] = "published" if status in PUBLISHED else status
    for name, read in _READERS.items():
        if name in fields:
            fields[name] = read(row, name)
    if sections := fields.pop("section", None):
        fields["section"] = sections[0]
        if sections[1:]:
            fields["sections"] = sections + fields.get("sections", [])
    return ImportRow(place, {name: value for name, value in fields.items() if value != []})


def _names(row: Row, column: str) -> list[str]:
    """A JSON list, or names between bars, semicolons or commas."""
    text = unescape_html(row[column])
    with suppress(orjson.JSONDecodeError):
        if isinstance(listed := orjson.loads(row[column]), list):
            named = (each.get("name") if isinstance(each, dict) else each for each in listed)
            return [unescape_html(str(name)) for name in named if name]
        if isinstance(listed, dict):
            return [str(listed["name"])] if listed.get("name") else []
    names = re.split(r"\|" if column == "section" else "[|;]", text)
    # One section may be "Arts, Books", and one author "Lee, Ann".
    parts = [part.strip() for part in text.split(",")]
    if not names[1:] and column != "section":
        names = names if column == "authors" and not all(" " in p for p in parts) else parts
    return list(filter(None, map(str.strip, names)))


def _flag(row: Row, column: str) -> bool:
    if (flag := _FLAGS.get(row[column].lower())) is None:
        raise row.error(f"{column} {quoted(row[column])} is not true or false")
    return flag


def _object(row: Row, column: str) -> Any:
    with suppress(orjson.JSONDecodeError):
        if isinstance(value := orjson.loads(row[column]), dict):
            return value
    raise row.error(f'{column} is not a JSON object such as {{"region": "north"}}')


_READERS: dict[str, Callable[[Row, str], Any]] = {
    **dict.fromkeys(("title", "kicker"), lambda row, column: unescape_html(row[column])),
    **dict.fromkeys(("section", "sections", "tags", "authors"), _names),
    **dict.fromkeys(("paywalled", "sponsored"), _flag),
    "published_at": Row.time,
    "teaser": lambda row, column: line_of(row[column])[: limits.TEASER_LENGTH],
    "fields": _object,
}
