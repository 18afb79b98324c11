from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from dashboard.shell.pages import Request, page


@page("desk")
def desk(request: Request) -> HttpResponse:
    return render(request, "dashboard/base.html")


urlpatterns = [path("", desk, name="desk")]
