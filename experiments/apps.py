from django.apps import AppConfig


class ExperimentsConfig(AppConfig):
    name = "experiments"

    def ready(self) -> None:
        from newsroom.actions import effects

        effects.register("experiments.analytics.control_effects.judge")
