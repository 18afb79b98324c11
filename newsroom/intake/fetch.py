"""Requests to addresses that people type in: limited in time and size, and never private."""

import ipaddress
import socket
import ssl
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import pycurl
from django.conf import settings
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

SECONDS = 20.0
MAX_BYTES = 10 * 2**20
MAX_REDIRECTS = 5
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_PRIVATE = (
    "{host} is on a private network. "
    "The operator can allow that with ABOVEFOLD_ALLOW_PRIVATE_URLS=true."
)
_CURL_ERRORS = {
    pycurl.E_COULDNT_RESOLVE_HOST: "The name {host} could not be found.",
    pycurl.E_OPERATION_TIMEDOUT: "{host} took too long to answer.",
    pycurl.E_PARTIAL_FILE: "The reply from {host} was cut short.",
    pycurl.E_TOO_MANY_REDIRECTS: f"The server redirected more than {MAX_REDIRECTS} times.",
    pycurl.E_WRITE_ERROR: "The reply is larger than {megabytes:g} MB.",
}
_OTHER_ERROR = "The request to {host} failed: {detail}."


class FetchError(Exception):
    """The message names the cause and never holds the URL, which may be a secret."""


@dataclass(frozen=True)
class Reply:
    url: str  # after redirects; without a login, because links are resolved against it
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: bytes


def get(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    allow_private: bool = False,
    seconds: float = SECONDS,
    max_bytes: int = MAX_BYTES,
) -> Reply:
    """A 2xx or 304 reply. `seconds` covers everything; `max_bytes` counts after decompression."""
    return _Transfer(seconds, allow_private, max_bytes).run(url, headers or {})


def post(url: str, body: bytes, *, seconds: float = 10.0) -> int:
    """Send JSON and return the 2xx status. A redirect fails, so the body goes nowhere else."""
    return _Transfer(seconds).run(url, {"Content-Type": "application/json"}, body).status


def check_url(url: str) -> None:
    """For forms: refuse what can be refused without the network. Every request checks again."""
    host = _host(url)
    try:
        private = not is_public(host)
    except ValueError:
        private = host.rstrip(".").rpartition(".")[2] == "localhost"
    if private and not settings.ALLOW_PRIVATE_URLS:
        raise FetchError(_PRIVATE.format(host=host))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64:
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
        elif embedded := ip.ipv4_mapped or ip.sixtofour:
            ip = embedded
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast


def _parse(url: str) -> Url:
    try:
        parts = parse_url(url.strip())
    except LocationParseError:
        raise FetchError("The address is not a valid URL.") from None
    if parts.scheme not in ("http", "https") or not parts.host:
        raise FetchError("The address must start with http:// or https://.")
    return parts


def _host(url: str) -> str:
    return (_parse(url).host or "").strip("[]")


@dataclass
class _Transfer:
    """One request with its redirects. libcurl calls the underscored methods."""

    seconds: float
    allow_private: bool = False
    max_bytes: int = MAX_BYTES
    met_private: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)

    def run(self, url: str, headers: Mapping[str, str], body: bytes | None = None) -> Reply:
        trusted = ssl.get_default_verify_paths()  # libcurl's are those of its build machine
        options = {
            pycurl.URL: _parse(url).url,
            pycurl.HTTPHEADER: [f"{k}: {v}".encode("latin-1") for k, v in headers.items()],
            pycurl.POSTFIELDS: body,
            pycurl.USERAGENT: "Abovefold",
            pycurl.ACCEPT_ENCODING: "gzip",
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.PROXY: "",  # or only the proxy's address would be checked
            pycurl.FOLLOWLOCATION: body is None,
            pycurl.MAXREDIRS: MAX_REDIRECTS,
            pycurl.TIMEOUT_MS: int(self.seconds * 1000),
            pycurl.NOSIGNAL: True,  # tasks run in threads
            pycurl.CAINFO: trusted.cafile,
            pycurl.CAPATH: trusted.capath,
            pycurl.OPENSOCKETFUNCTION: self._open_socket,
            pycurl.HEADERFUNCTION: self._add_header,
            pycurl.WRITEFUNCTION: self._add_to_body,
        }
        with closing(pycurl.Curl()) as curl:
            for option, value in options.items():
                if value is not None:
                    curl.setopt(option, value)
            try:
                curl.perform()
            except pycurl.error as error:
                code, detail = error.args
                refused = self.met_private and code == pycurl.E_COULDNT_CONNECT
                message = _PRIVATE if refused else _CURL_ERRORS.get(code, _OTHER_ERROR)
                host, megabytes = _host(curl.getinfo(pycurl.EFFECTIVE_URL)), self.max_bytes / 2**20
                message = message.format(host=host, detail=detail, megabytes=megabytes)
                raise FetchError(message) from None
            url, status = curl.getinfo(pycurl.EFFECTIVE_URL), curl.getinfo(pycurl.RESPONSE_CODE)
        if not (200 <= status < 300 or (status == 304 and body is None)):
            raise FetchError(f"The server answered with status {status}.")
        return Reply(_parse(url)._replace(auth=None).url, status, self.headers, bytes(self.body))

    def _open_socket(self, purpose: int, address: Any) -> socket.socket | int:
        """Sees the resolved address of every connection, so no redirect or DNS change evades it."""
        if self.allow_private or settings.ALLOW_PRIVATE_URLS or is_public(address.addr[0]):
            return socket.socket(address.family, address.socktype, address.protocol)
        self.met_private = True
        return int(pycurl.SOCKET_BAD)

    def _add_header(self, line: bytes) -> None:
        if line.startswith(b"HTTP/"):  # the reply after a redirect
            self.headers.clear()
        elif b":" in line:
            name, _, value = line.decode("latin-1").partition(":")
            self.headers[name.lower()] = value.strip()

    def _add_to_body(self, chunk: bytes) -> int:
        """Taking less than the whole chunk ends the transfer."""
        self.body += chunk
        return len(chunk) if len(self.body) <= self.max_bytes else 0
