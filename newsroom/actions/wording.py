"""Values and times as the audit log and confirmations word them."""

from collections.abc import Mapping
from datetime import datetime

from newsroom.models import Site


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
