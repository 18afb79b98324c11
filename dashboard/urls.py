from importlib import import_module

from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from dashboard.desk.views import desk
from dashboard.people.views import set_password
from dashboard.shell import assets
from dashboard.shell.pages import outage_page
from newsroom.login import LoginForm

MODULES = (
    *("desk.views", "articles.views", "controls.views", "desk.activity"),
    *("performance.views", "history.views", "abtests.views", "headlines.views", "whatif.views"),
    *("audience.views", "insights.views"),
    *("slots.views", "selectors.views", "feeds.views", "installation.views", "downloads.urls"),
    *("people.views", "site_settings.views"),
)
pages = [pattern for name in MODULES for pattern in import_module(f"dashboard.{name}").urlpatterns]

urlpatterns = [
    path("", desk, name="home"),
    path("sites/<slug:slug>/", include((pages, "dashboard"))),
    path("accounts/login/", outage_page(LoginView.as_view(form_class=LoginForm)), name="login"),
    path("accounts/logout/", outage_page(LogoutView.as_view()), name="logout"),
    path("accounts/password/<uidb64>/<token>/", set_password, name="set_password"),
    path("assets/plotly.min.js", assets.plotly, name="plotly"),
]
