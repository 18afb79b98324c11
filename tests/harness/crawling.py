"""Finding one address for every page of the dashboard, by following its links."""

import html
import re
from urllib.parse import urljoin, urlsplit

from django.urls import resolve

_LINK = re.compile(r'<a [^>]*?href="([^"#]+)[^>]*>')


def crawl(get, start="/"):
    """Addresses by URL name, and the names that open in a dialog. `get` returns a page's HTML."""
    found, dialogs, waiting = {"desk": start}, set(), [start]
    for address in waiting:
        for link in _LINK.finditer(get(address)):
            target = urljoin(address, html.unescape(link[1]))
            download = "csv=" in target or " download" in link[0]
            if target.startswith("/sites/") and not download:
                match = resolve(urlsplit(target).path)
                name = " ".join([match.url_name, match.kwargs.get("kind", "")]).strip()
                if name not in found:
                    found[name] = target
                    waiting.append(target)
                    if "data-dialog" in link[0]:
                        dialogs.add(name)
    return found, dialogs
