import json
from collections.abc import Iterable
from typing import Any

from django import template
from django.conf import settings
from django.forms.utils import flatatt
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from abovefold_client.django.conf import get_client, setting
from abovefold_client.django.middleware import keep_private
from abovefold_client.django.slots import Slot, fill_slots, reader_of
from abovefold_client.django.sources import source_of

register = template.Library()


def _request(context: template.Context) -> HttpRequest | None:
    # An inclusion tag's context keeps the attribute, and loses the variable.
    return getattr(context, "request", None) or context.get("request")


def _is_staff(request: Any) -> bool:
    # Looking at `user` makes a page vary by cookie, so readers without a session are spared.
    if request is None or settings.SESSION_COOKIE_NAME not in request.COOKIES:
        return False
    user = getattr(request, "user", None)
    editor = hasattr(user, "has_perm") and request.user.has_perm("wagtailadmin.access_admin")
    return bool(editor or getattr(user, "is_staff", False))


@register.simple_tag(takes_context=True)
def abovefold_script(context: template.Context, article: Any = None, nonce: Any = None) -> str:
    """For the head of every page. `article` is the object that the page shows, if any."""
    if not (client := get_client()):
        return ""
    request = _request(context)
    staff, reader = _is_staff(request), reader_of(request)
    if staff or reader:
        keep_private(request)
    nonce = None if nonce is None else str(nonce)
    source_url = setting("SCRIPT_URL") or f"{setting('URL').rstrip('/')}/abovefold.js"
    attributes = {
        "src": f"{source_url}{'&' if '?' in source_url else '?'}key={setting('PUBLIC_KEY')}",
        "crossorigin": True,
        "data-staff": staff,
        "nonce": nonce,
    }
    html = format_html("<script async{}></script>", flatatt(attributes))
    if setting("READER"):
        call = ["consent", True, reader, client.sign(reader)] if reader else ["consent", False]
        code = mark_safe(json.dumps(call).replace("<", "\\u003c"))
        consent = "<script{}>(window.abovefold ||= []).push({})</script>{}"
        html = format_html(consent, flatatt({"nonce": nonce}), code, html)
    if (source := source_of(article)) and article.pk is not None:
        meta = '<meta name="abovefold" content="article" data-abovefold-read="{}">{}'
        html = format_html(meta, source.id(article.pk), html)
    return html


@register.simple_tag(takes_context=True)
def abovefold_slot(
    context: template.Context,
    name: str,
    items: Iterable[Any] | None = None,
    cached: bool | int = False,
    page: Any = None,
    section: str = "",
) -> Slot:
    """Prints a slot, or with `as`, hands it to the template's own markup."""
    return fill_slots(_request(context), {name: items}, cached, page, section)[name]


@register.simple_tag(takes_context=True)
def abovefold_slots(context: template.Context, **slots: Iterable[Any] | None) -> dict[str, Slot]:
    """Several slots in one call: `{% abovefold_slots top=news more=None as slots %}`."""
    return fill_slots(_request(context), slots)
