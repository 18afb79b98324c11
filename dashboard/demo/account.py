"""The demo's site, login and key, kept in its private directory to be shown at each start."""

import json
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from dashboard.demo import audience, stories
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site, create_site, rotate_key
from newsroom.models import ApiKey, Site

USER = "demo"
SLUG = "demo"
NAME = "The Alderport Courier"


def account_file() -> Path:
    return settings.DATA_DIR / "demo-account.json"


@dataclass
class Account:
    schema: str = ""  # of the data that it belongs to
    opened: int = 0  # the Unix second at which its first two weeks end
    origin: str = ""
    password: str = ""
    secret_key: str = ""

    @classmethod
    def load(cls) -> "Account":
        try:
            return cls(**json.loads(account_file().read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def save(self) -> None:
        account_file().touch(mode=0o600)
        account_file().write_text(json.dumps(asdict(self)))

    def site(self) -> Site:
        """Made if it is missing, and moved if the port has changed."""
        origins = [self.origin, self.origin.replace("127.0.0.1", "localhost")]
        if not (site := Site.objects.filter(slug=SLUG).first()):
            site, self.secret_key = create_site(
                OPERATOR, NAME, slug=SLUG, origins=origins, time_zone=audience.ZONE.key
            )
        if self.origin not in site.origins:
            configure_site(OPERATOR, site, origins=origins)
            ours = site.articles.filter(url__contains=stories.addresses("", "")["url"])
            ids = ours.values_list("cms_id", flat=True)
            rows = [{"id": one, **stories.addresses(one, self.origin)} for one in ids]
            upsert_articles(OPERATOR, site, rows)
        return site

    def renew(self) -> None:
        """What is shown must work, also after a visitor has changed the password or the keys."""
        user = User.objects.filter(username=USER).first() or User(username=USER)
        if not (self.password and user.pk and user.check_password(self.password)):
            self.password = secrets.token_urlsafe(9)
            user.set_password(self.password)
        user.is_active = user.is_staff = user.is_superuser = True
        user.save()
        site = self.site()
        keys = ApiKey.objects.filter(site=site, expires_at=None)
        if not keys.filter(value=ApiKey.digest(self.secret_key)).exists():
            self.secret_key = rotate_key(OPERATOR, site, secret=True)
        self.save()
