"""Columns that are computed from an article's others whenever it is saved or bulk-created."""

from typing import TYPE_CHECKING, Any

from django.db import models

from newsroom.addresses import address_digest
from newsroom.folding import TextField, fold

if TYPE_CHECKING:
    BigIntegerField = models.BigIntegerField[int | None, int | None]
else:
    BigIntegerField = models.BigIntegerField

LABEL_BYTES = 600  # with the folded title, they must fit a row of a PostgreSQL index
CUT = "*"


class AddressDigestField(BigIntegerField):
    """Of its address, or else of an id that is one."""

    def pre_save(self, model_instance: Any, add: bool) -> int | None:
        return address_digest(model_instance.url or model_instance.cms_id)


class FoldedLabelsField(TextField):
    """Sections, authors and tags, each between commas. It ends in CUT if they did not all fit."""

    def pre_save(self, model_instance: Any, add: bool) -> str:
        article = model_instance
        names = [article.section, *article.other_sections, *article.authors, *article.tags]
        text = f",{','.join(map(fold, names))},".encode()
        return text[:LABEL_BYTES].decode(errors="ignore") + CUT * (len(text) > LABEL_BYTES)
