from django.http import HttpRequest, HttpResponse

from experiments.serving import snapshot


def healthz(request: HttpRequest) -> HttpResponse:
    """200 once this worker can serve picks."""
    ready = snapshot.current is not None
    return HttpResponse("ok" if ready else "starting", "text/plain", 200 if ready else 503)
