"""Reading settings from the environment, with errors that name the variable."""

import contextlib
import ipaddress
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def whole_number(name: str, default: int) -> int:
    value = text(name) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def flag(name: str) -> bool:
    value = text(name).lower() or "false"
    if value not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return value in ("true", "yes", "on", "1")


def header(name: str) -> str:
    """A request header's name as WSGI spells it, or nothing."""
    value = text(name)
    if value and not (value.isascii() and value.replace("-", "").replace("_", "").isalnum()):
        raise ImproperlyConfigured(f"{name} must be a header's name, not {value!r}.")
    return value and f"HTTP_{value.upper().replace('-', '_')}"


def networks(name: str, default: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(word, strict=False) for word in words(name) or default.split()]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} must list addresses or networks: {error}.") from None


def public_url() -> SplitResult | None:
    if not (value := text("ABOVEFOLD_URL").rstrip("/")):
        return None
    url = urlsplit(value)
    if url.scheme not in ("http", "https") or not url.hostname or url.path:
        raise ImproperlyConfigured("ABOVEFOLD_URL must look like https://abovefold.example.com.")
    return url


def data_directory(demo: bool) -> Path:
    path = Path(text("ABOVEFOLD_DATA_DIR") or "~/.abovefold").expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if demo:
            path /= "demo"
            path.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"ABOVEFOLD_DATA_DIR cannot be used: {error}.") from None
    return path


def stored_secret(directory: Path) -> str:
    path = directory / "secret"
    try:
        if not path.exists():
            # A link appears whole or not at all, so processes that start together agree.
            with tempfile.NamedTemporaryFile("w", dir=directory) as draft:
                draft.write(secrets.token_urlsafe(48))
                draft.flush()
                os.fsync(draft.fileno())
                with contextlib.suppress(FileExistsError):
                    os.link(draft.name, path)
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"ABOVEFOLD_DATA_DIR cannot be used: {error}.") from None


def database(url: str, directory: Path) -> dict[str, Any]:
    if not url:
        path = directory / "abovefold.sqlite3"
        if not path.exists():
            path.touch(mode=0o600)  # it holds the signing keys
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": path,
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "timeout": 30,
                "transaction_mode": "IMMEDIATE",
                # FULL, because the spool is deleted once its events are committed.
                # Many builds of SQLite leave secure_delete off.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "
                "PRAGMA secure_delete=ON",
            },
            "TEST": {"NAME": directory / "test.sqlite3"},
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://, or be unset.")
    try:
        if "@" in urlsplit(url).path or urlsplit(url).fragment:
            raise ValueError
        config = environ.Env.db_url_config(url)
    except ValueError:  # whose text could quote the password
        raise ImproperlyConfigured(
            "DATABASE_URL is not a valid address. Percent-encode any / # ? or @ in its password."
        ) from None
    # Without these, a connection to a machine that has vanished waits for up to two hours.
    probes = {"keepalives_idle": 5, "keepalives_interval": 5, "tcp_user_timeout": 20_000}
    config["OPTIONS"] = {"connect_timeout": 3, **probes, **config.get("OPTIONS", {})}
    return {**config, "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
