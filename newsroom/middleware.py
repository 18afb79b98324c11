import logging
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port
from django.utils.deprecation import MiddlewareMixin
from kombu.exceptions import OperationalError as BrokerError

Handler = Callable[[HttpRequest], HttpResponse]

log = logging.getLogger(__name__)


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


class Outages(MiddlewareMixin):
    """503 and the cause, where a view did not expect a service to be down."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, BrokerError | OperationalError | InterfaceError):
            return None
        service = "background queue" if isinstance(error, BrokerError) else "database"
        text = f"The {service} is unavailable. Try again in a moment."
        log.error("%s", text, exc_info=error, extra={"request": request})
        headers = {"Retry-After": "10"}
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": text}, status=503, headers=headers)
        return HttpResponse(text, "text/plain", 503, headers=headers)
