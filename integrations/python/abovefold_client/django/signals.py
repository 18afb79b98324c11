"""Notices which objects change."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import router, transaction
from django.db.models import Model
from django.db.models.signals import m2m_changed, post_delete, post_save

from abovefold_client.django.conf import setting
from abovefold_client.django.outbox import outbox
from abovefold_client.django.sources import SOURCES, Source, source_of

S = TypeVar("S", bound=type[Source[Any]])


def after_commit(source: Source[Any], pks: Iterable[object], using: str | None = None) -> None:
    def add() -> None:
        outbox.add(source, pks)

    if setting("URL"):
        transaction.on_commit(add, using or router.db_for_write(source.model), robust=True)


def changed(items: Iterable[Model]) -> None:
    """Send objects whose change raises no signal, as with `update` and `bulk_create`."""
    for item in items:
        if source := source_of(item):
            after_commit(source, [item.pk])


def _watch(source: Source[Any]) -> None:
    model = source.model._meta.concrete_model

    def own(instance: Model, using: str, **_: Any) -> None:
        if source_of(instance) in (source, None):
            after_commit(source, [instance.pk], using)

    def parent(instance: Model, using: str, **_: Any) -> None:
        children = model._base_manager.using(using).filter(pk=instance.pk)
        after_commit(source, children.values_list("pk", flat=True), using)

    def linked(instance: Model, action: str, pk_set: Any, using: str, **other: Any) -> None:
        if action.startswith("post_"):
            if isinstance(instance, model):
                own(instance, using)
            if pk_set and issubclass(other["model"], model):
                after_commit(source, list(pk_set), using)

    # By sender: a listener for all deletions would turn off Django's fast ones.
    for sender in apps.get_models():
        if issubclass(sender, model):
            post_save.connect(own, sender, weak=False)
            post_delete.connect(own, sender, weak=False)
        elif issubclass(model, sender):
            post_save.connect(parent, sender, weak=False)
    m2m_changed.connect(linked, weak=False)


def register(*models: type[Model]) -> Callable[[S], S]:
    """Decorates a `Source`, in an app's `abovefold.py`."""

    def decorate(kind: S) -> S:
        for model in models:
            source = kind(model)
            if model in SOURCES or source.prefix in {other.prefix for other in SOURCES.values()}:
                text = f"{model._meta.label} is registered twice, or needs a prefix of its own."
                raise ImproperlyConfigured(text)
            SOURCES[model] = source
            _watch(source)
        return kind

    return decorate
