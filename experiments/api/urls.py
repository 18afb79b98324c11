from django.http import HttpRequest, JsonResponse
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from experiments.api import articles, controls

FEATURES = ("abtests", "headlines", "segments", "insights", "privacy", "slots", "analytics")


@csrf_exempt
def unknown(request: HttpRequest) -> JsonResponse:
    message = "There is no such endpoint. Paths have no trailing slash."
    return JsonResponse({"detail": message}, status=404)


urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("experiments.api.public.urls")),
    *(path("", include(f"experiments.{feature}.views")) for feature in FEATURES),
    path("", include("experiments.api.feeds")),
    path("", include("experiments.api.key_rotation")),
    path("bulk/articles", articles.BulkArticles.as_view()),
    path("articles", articles.ArticleList.as_view()),
    path("articles/<path:id>/restore", articles.ArticleRestore.as_view()),
    path("articles/<path:id>", articles.ArticleDetail.as_view()),
    path("slots/<str:name>/pins", controls.PinList.as_view()),
    path("slots/<str:name>/pins/<int:id>", controls.PinDetail.as_view()),
    path("rules", controls.RuleList.as_view()),
    path("rules/<int:id>", controls.RuleDetail.as_view()),
    path("audit", controls.AuditList.as_view()),
    path("audit/<int:id>/undo", controls.AuditUndo.as_view(takes_fields=False)),
    re_path("", unknown, name="unknown"),
]
