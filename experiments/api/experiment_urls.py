from django.urls import path

from experiments.api import experiments, headlines

urlpatterns = [
    path("experiments", experiments.ExperimentList.as_view()),
    path("experiment-presets", experiments.PresetList.as_view()),
    path("experiments/<int:pk>", experiments.ExperimentDetail.as_view()),
    path("experiments/<int:pk>/start", experiments.ExperimentStart.as_view()),
    path("experiments/<int:pk>/ramp", experiments.ExperimentRamp.as_view()),
    path("experiments/<int:pk>/stop", experiments.ExperimentStop.as_view()),
    path("experiments/<int:pk>/decide", experiments.ExperimentDecide.as_view()),
    path("experiments/<int:pk>/results", experiments.ExperimentResults.as_view()),
    path("slots/<str:name>/holdout", experiments.HoldoutResults.as_view()),
    path("slots/<str:name>/forecast", experiments.SlotForecast.as_view()),
    path("headline-tests", headlines.HeadlineTestList.as_view()),
    path("headline-tests/<int:pk>", headlines.HeadlineTestDetail.as_view()),
    path("headline-tests/<int:pk>/stop", headlines.HeadlineTestStop.as_view()),
    path("headline-tests/<int:pk>/variants/<int:number>", headlines.VariantDetail.as_view()),
]
