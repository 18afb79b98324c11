"""A client for Abovefold's API. It needs only the standard library."""

from abovefold_client.client import Client, sign
from abovefold_client.records import Article, Pick, Picked
from abovefold_client.transport import AbovefoldError, Refused, Unavailable

__all__ = [
    "AbovefoldError",
    "Article",
    "Client",
    "Pick",
    "Picked",
    "Refused",
    "Unavailable",
    "sign",
]
