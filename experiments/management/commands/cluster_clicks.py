from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from experiments.engine.segmentation.stored_types import RandIndex
from experiments.engine.segmentation.training_config import TooLittleData
from experiments.segments.click_history import ClusterSettings, cluster_click_histories
from newsroom.commands import Command as Base
from newsroom.commands import find_site

HELP = {
    "days": "How far back to look",
    "reader_clicks": "The fewest topics that a reader must have clicked",
    "topic_clicks": "The fewest readers that a topic must have",
    "sample": "The most readers to cluster",
}


class Command(Base):
    help = "Cluster readers by the topics that they clicked, and compare with their attributes."
    uses_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        for name, text in HELP.items():
            default = getattr(ClusterSettings, name)
            option = f"--{name.replace('_', '-')}"
            parser.add_argument(option, type=int, default=default, help=f"{text} ({default}).")
        parser.add_argument(
            "--cutoffs",
            type=float,
            nargs="+",
            default=ClusterSettings.cutoffs,
            help="Distances from 0 to 1.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        selection = ClusterSettings(**{name: options[name] for name in (*HELP, "cutoffs")})
        try:
            result = cluster_click_histories(find_site(options["site"]), selection)
        except TooLittleData as error:
            raise CommandError(error) from None
        lines = [
            f"{result['readers']:,} readers and {result['topics']:,} topics. "
            "Rand index (adjusted), for all clusters / the four biggest:"
        ]
        for linkage, found in result["linkages"].items():
            for cut in found["cuts"]:
                scores = (
                    f"{a['split']} {_score(a['all'])} / {_score(a['top'])}"
                    for a in cut["agreement"]
                )
                lines.append(
                    f"{linkage:9}{cut['cutoff']:<5} {cut['clusters']:5} clusters, "
                    f"{cut['top_readers']:5} readers in four. {'; '.join(scores)}"
                )
        self.report(result, "\n".join(lines))


def _score(agreement: RandIndex | None) -> str:
    return f"{agreement['rand']:.3f} ({agreement['adjusted']:.3f})" if agreement else "-"
