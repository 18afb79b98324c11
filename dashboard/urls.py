from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from dashboard.shell import assets
from dashboard.shell.pages import outage_page
from dashboard.views import (
    activity,
    articles,
    audience,
    controls,
    desk,
    experiments,
    headlines,
    history,
    insights,
    installation,
    people,
    performance,
    settings,
    slots,
    what_if,
)

MODULES = (
    *(desk, articles, controls, activity, performance, history),
    *(experiments, headlines, what_if, audience, insights),
    *(slots, installation, people, settings),
)
pages = [pattern for module in MODULES for pattern in module.urlpatterns]

urlpatterns = [
    path("", desk.desk, name="home"),
    path("sites/<slug:slug>/", include((pages, "dashboard"))),
    path("accounts/login/", outage_page(LoginView.as_view()), name="login"),
    path("accounts/logout/", outage_page(LogoutView.as_view()), name="logout"),
    path("accounts/password/<uidb64>/<token>/", people.set_password, name="set_password"),
    path("assets/plotly.min.js", assets.plotly, name="plotly"),
]
