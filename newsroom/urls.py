from django.contrib import admin
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from experiments.runtime import health

urlpatterns = [
    path("api/v1/", include("experiments.api.urls")),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    path("admin/", admin.site.urls),
    *health.urlpatterns,
    path("demo/", include("dashboard.demo.newspaper.urls")),
    path("", include("experiments.api.snippet.urls")),
    path("", include("dashboard.urls")),
]
