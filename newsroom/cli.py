"""The `abovefold` command."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

import newsroom.time_zones  # noqa: F401  (it must see TZ before Django does)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "newsroom.settings"
    if sys.argv[1:2] == ["demo"]:
        os.environ["ABOVEFOLD_DEMO"] = "true"
    try:
        import newsroom.settings  # noqa: F401  (Django would hide its errors behind others)

        execute_from_command_line(["abovefold", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except OperationalError as error:
        sys.exit(f"Error: cannot use the database: {str(error).strip()}")
    except KeyboardInterrupt:
        sys.exit(130)
