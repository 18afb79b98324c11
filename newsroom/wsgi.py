"""The web application. It serves picks once `abovefold serve` has published a snapshot."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "newsroom.settings")
_django = get_wsgi_application()

from experiments.api.public.dispatch import in_front_of  # noqa: E402
from experiments.runtime import refresher  # noqa: E402
from experiments.runtime.concurrency_limit import limit_concurrency  # noqa: E402

application = in_front_of(limit_concurrency(_django))
refresher.start()
