from django.urls import path

from experiments.api.snippet.views import script

urlpatterns = [
    path("abovefold.js", script, name="snippet"),
    path("abovefold-debug.js", script, {"part": "debug"}, name="snippet-debug"),
]
