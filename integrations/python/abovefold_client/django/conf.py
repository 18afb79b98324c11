"""The ABOVEFOLD setting."""

from functools import cache
from typing import Any

from django.conf import settings

from abovefold_client.client import Client

DEFAULTS = {
    "URL": "",
    "PUBLIC_KEY": "",
    "SECRET_KEY": "",
    "SCRIPT_URL": "",
    "SITE_URL": "",
    "TIMEOUT": 0.3,
    "READER": "",
}

_client = cache(Client)


def setting(name: str) -> Any:
    return getattr(settings, "ABOVEFOLD", {}).get(name) or DEFAULTS[name]


def get_client() -> Client | None:
    """None without a URL, as on a developer's machine: the app then calls nothing."""
    if not setting("URL"):
        return None
    return _client(setting("URL"), setting("SECRET_KEY"), float(setting("TIMEOUT")))
