from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port

Handler = Callable[[HttpRequest], HttpResponse]


def plain_http_on_loopback(get_response: Handler) -> Handler:
    """Cookies are HTTPS-only, except for someone who tries the product on their own machine."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        host, _ = split_domain_port(request.META.get("HTTP_HOST", ""))
        if host in settings.LOOPBACK_HOSTS and not request.is_secure():
            for cookie in response.cookies.values():
                cookie["secure"] = ""
        return response

    return middleware
