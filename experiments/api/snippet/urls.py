from django.urls import path

from experiments.api.snippet.views import script

urlpatterns = [
    path("abovefold.js", script, {"name": "abovefold.js"}, name="snippet"),
    path("abovefold-debug.js", script, {"name": "abovefold-debug.js"}, name="snippet-debug"),
]
