import re
from urllib.parse import quote, urlsplit

from django.core.exceptions import ValidationError
from django.db import models

from newsroom.models.slots import Slot
from newsroom.validators import validate_words

SELECTOR_LENGTH = 500


def validate_selector(text: str) -> None:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError  # no pick needs it

    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError:
        raise ValidationError("This is not a CSS selector, such as .top-stories > li.") from None


def page_path(pattern: str) -> str:
    """A pattern or a whole address, spelt as browsers spell paths."""
    path = urlsplit(pattern).path if "://" in pattern else re.split("[?#]", pattern)[0]
    return quote(path if path.startswith(("/", "*")) else f"/{path}", safe="/*%!$&'()+,;=:@[]~|^")


class SlotSelectors(models.Model):
    """Where a slot is on pages whose templates do not mark it."""

    slot = models.OneToOneField(Slot, models.CASCADE, related_name="selectors")
    pages = models.JSONField(validators=[validate_words])
    list = models.CharField(max_length=SELECTOR_LENGTH, validators=[validate_selector])
    card = models.CharField(max_length=SELECTOR_LENGTH, validators=[validate_selector])
    headline = models.CharField(
        max_length=SELECTOR_LENGTH, blank=True, validators=[validate_selector]
    )
    keep = models.CharField(max_length=SELECTOR_LENGTH, blank=True)

    def __str__(self) -> str:
        return f"{self.list} on {', '.join(self.pages)}"

    @property
    def pages_pattern(self) -> str:
        """A regular expression for a path, in both Python and JavaScript."""
        paths = (re.escape(page_path(page).rstrip("/")).replace(r"\*", ".*") for page in self.pages)
        return f"^(?:{'|'.join(paths)})/?$"
