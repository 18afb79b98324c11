from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from dashboard.shell import assets
from dashboard.views import audience, desk, experiments, headlines, insights, installation, what_if

MODULES = (desk, experiments, headlines, what_if, audience, insights, installation)
pages = [pattern for module in MODULES for pattern in module.urlpatterns]

urlpatterns = [
    path("", desk.desk, name="home"),
    path("sites/<slug:slug>/", include((pages, "dashboard"))),
    path("accounts/login/", LoginView.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("assets/plotly.min.js", assets.plotly, name="plotly"),
]
