from django.urls import path

from experiments.api.public.events import EventsView
from experiments.api.public.picks import PicksView
from experiments.api.public.visits import VisitsView

urlpatterns = [
    path("picks", PicksView.as_view()),
    path("events", EventsView.as_view()),
    path("visits", VisitsView.as_view()),
]
