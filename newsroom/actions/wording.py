"""Values, times and controls as the audit log and confirmations word them."""

from collections.abc import Mapping
from datetime import datetime

from django.utils import timezone

from newsroom.models import Article, Pin, Rule, Site


def describe_value(value: object) -> str:
    """A setting's value for an editor: "1,000,000", "Sport, Local", "on", "none"."""
    match value:
        case bool():
            return "on" if value else "off"
        case int() | float():
            return f"{value:z,.6f}".rstrip("0").rstrip(".")
        case Mapping():
            parts = [f"{str(k).replace('_', ' ')} {describe_value(v)}" for k, v in value.items()]
            return ", ".join(parts) or "none"
        case list() | tuple():
            return ", ".join(map(describe_value, value)) or "none"
    return "none" if value is None or value == "" else str(value)


def describe_time(moment: datetime, site: Site) -> str:
    """On the newsroom's clock, and with its day, so that it stays true in the log."""
    local = moment.astimezone(site.zone)
    return f"{local.day} {local:%b %H:%M}"


def describe_person(name: str) -> str:
    """anna, for the account anna@the-example."""
    return name.rpartition("@")[0] or name


def describe_absence(article: Article) -> str:
    """To follow "The story is"."""
    return {
        "unpublished": "unpublished in your CMS",
        "suspended": "suspended, because its page on your site is gone",
    }.get(article.absence, "withdrawn")


def describe_start(control: Pin | Rule) -> str:
    """To follow a summary. Empty unless it is scheduled."""
    scheduled = control.starts_at > timezone.now()
    return f", from {describe_time(control.starts_at, control.site)}" if scheduled else ""


def describe_control(control: Pin | Rule) -> str:
    """Whose it is, what it does and when: enough to tell it from any other."""
    what = f"pin of {control}" if isinstance(control, Pin) else f"rule: {control}"
    site, until = control.site, control.until
    period = f"until {describe_time(until, site) if until else 'lifted'}"
    if control.starts_at > timezone.now():
        period = f"from {describe_time(control.starts_at, site)} {period}"
    return f"{describe_person(control.created_by)}’s {what} ({period})"
