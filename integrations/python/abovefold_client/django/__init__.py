"""The Django app: syncing from models, and template tags."""

from abovefold_client.django.conf import get_client
from abovefold_client.django.outbox import flush
from abovefold_client.django.signals import changed, register
from abovefold_client.django.sources import Source

__all__ = ["Source", "changed", "flush", "get_client", "register"]
