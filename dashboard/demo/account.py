"""The demo's login and key. They are kept in its private directory, to be shown at each start."""

import json
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import rotate_key
from newsroom.models import ApiKey, Site

USER = "demo"


def account_file() -> Path:
    return settings.DATA_DIR / "demo-account.json"


@dataclass
class Account:
    schema: str = ""  # of the data that it belongs to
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

    def renew(self, site: Site) -> None:
        """What is shown must work, also after a visitor has changed the password or the keys."""
        user = User.objects.filter(username=USER).first() or User(username=USER)
        if not (self.password and user.pk and user.check_password(self.password)):
            self.password = secrets.token_urlsafe(9)
            user.set_password(self.password)
        user.is_active = user.is_staff = user.is_superuser = True
        user.save()
        keys = ApiKey.objects.filter(site=site, expires_at=None)
        if not keys.filter(value=ApiKey.digest(self.secret_key)).exists():
            self.secret_key = rotate_key(OPERATOR, site, secret=True)
        self.save()
