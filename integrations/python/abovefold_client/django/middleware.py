from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import add_never_cache_headers

View = Callable[[HttpRequest], HttpResponseBase]
CACHE_HEADERS = ("Cache-Control", "Expires", "Surrogate-Control", "CDN-Cache-Control")


def keep_private(request: HttpRequest | None) -> None:
    """The page is for one page view only."""
    if request is not None:
        # Django's `cache_page` stores a response before any middleware sees it, unless told this.
        vars(request).update(_abovefold_private=True, _cache_update_cache=False)


def never_cache_picks(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if getattr(request, "_abovefold_private", False):
            for header in CACHE_HEADERS:
                del response[header]
            add_never_cache_headers(response)
        return response

    return middleware
