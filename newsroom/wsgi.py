"""The web application. It serves picks once `abovefold serve` has published a snapshot."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "newsroom.settings")
_django = get_wsgi_application()

from experiments.runtime import refresher  # noqa: E402
from experiments.runtime.application import around  # noqa: E402

application = around(_django)
refresher.start()
