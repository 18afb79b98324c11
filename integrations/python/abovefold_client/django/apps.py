from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks
from django.utils.module_loading import autodiscover_modules

from abovefold_client.django.conf import DEFAULTS, get_client, setting

MIDDLEWARE = "abovefold_client.django.middleware.never_cache_picks"


def check_settings(**_: Any) -> list[checks.Error]:
    faults = [
        f"ABOVEFOLD has no setting {name}. It takes {', '.join(DEFAULTS)}."
        for name in getattr(settings, "ABOVEFOLD", {}).keys() - DEFAULTS.keys()
    ]
    if MIDDLEWARE not in settings.MIDDLEWARE:
        faults.append(f'Add "{MIDDLEWARE}" to MIDDLEWARE, so that no cache keeps a pick.')
    if setting("URL") and not str(setting("PUBLIC_KEY")).startswith("pk_"):
        faults.append("ABOVEFOLD's PUBLIC_KEY must be the key that starts with pk_.")
    try:
        get_client()
    except ValueError as error:
        faults.append(str(error))
    return [checks.Error(fault, id="abovefold.E001") for fault in faults]


class AbovefoldConfig(AppConfig):
    name = "abovefold_client.django"
    label = "abovefold"

    def ready(self) -> None:
        checks.register(check_settings)
        autodiscover_modules("abovefold")
