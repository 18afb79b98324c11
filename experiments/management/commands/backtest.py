import time
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings
from django.core.management.base import CommandError

from experiments.backtest import logs
from experiments.backtest.archive import Archive
from experiments.backtest.impressions import score_impressions
from experiments.backtest.report import CAVEAT, WARM_UP, Measure, auc, top_clicked, write_charts
from experiments.backtest.visits import offer_stories
from experiments.engine.relevance.features import Weights
from experiments.engine.relevance.sentence_model import TextModelError, sentence_model
from newsroom import limits
from newsroom.commands import Command as BaseCommand
from newsroom.tables import TableError, add_table_options, table_options, write_csv

INPUTS = ("articles", "history", "impressions", "visits")
SIZE = 4


class Outcome(NamedTuple):
    header: str
    rows: Iterable[Sequence[object]]
    measures: list[Measure]
    weights: Weights


class Command(BaseCommand):
    help = (
        "Run the ranking over your own log, using only the past, and compare its predictions with"
        " most-read and with one ranking for all. Needs no setup."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--articles", help="id, title; optional section, text, published_at.")
        add("--impressions", help="impression, time, reader, article, clicked.")
        add("--history", help="With --impressions: reader, article, time.")
        add("--visits", help="time, article; optional previous, source, region, device, reader.")
        add("--size", type=int, help=f"With --visits: stories in the box (default {SIZE}).")
        add("--output", type=Path, help="A CSV file for each row's score, or its offered stories.")
        add("--charts", type=Path, metavar="FILE.html", help="Write Plotly charts to this file.")
        add("--seed", type=int, default=0, help="For sampling and the intervals (default 0).")
        add_table_options(parser, numbers=False)

    def handle(self, *args: Any, **options: Any) -> None:
        _check(options)
        self._told_at = time.monotonic()
        self._reading = table_options(options)
        try:
            pretrained, articles = settings.TEXT_MODEL, {}
            if options["articles"]:
                articles = logs.read_articles(options["articles"], **self._reading)
            if articles and pretrained:
                sentence_model(pretrained).memory = {}  # each new fit embeds everything again
            run = self._visits if options["visits"] else self._impressions
            outcome = run(Archive(articles, pretrained), options)
            if options["output"]:
                write_csv(
                    options["output"], outcome.header.split(), outcome.rows, spreadsheet=False
                )
        except (TableError, TextModelError) as error:
            raise CommandError(str(error)) from None
        if charts := options["charts"]:
            try:
                write_charts(charts, outcome.measures)
            except OSError as error:
                raise CommandError(f"Cannot write {charts}: {error.strerror}.") from None

        summaries = {measure.name: measure.summary(options["seed"]) for measure in outcome.measures}
        weights = {f.name.lower(): round(w, 3) for f, w in outcome.weights.by_feature().items()}
        texts = [measure.text(summaries[measure.name]) for measure in outcome.measures]
        note = (
            f"The first {WARM_UP:.0%} of the log is only learned from. In brackets: 95% intervals."
        )
        value = {**summaries, "weights": weights, "note": CAVEAT}
        self.report(value, "\n\n".join([*texts, f"{note}\n{CAVEAT}"]))

    def _progress(self, done: int, total: int) -> None:
        if time.monotonic() > self._told_at + 10:
            self._told_at = time.monotonic()
            self.stderr.write(f"{done:,} of {total:,}", str)

    def _note_missing(self, archive: Archive, articles: set[str]) -> None:
        if archive.articles and (missing := articles - archive.articles.keys()):
            self.stderr.write(
                f"{len(missing):,} of the log's {len(articles):,} articles, such as"
                f" {min(missing)!r}, are not in --articles. They are ranked without their text."
            )

    def _impressions(self, archive: Archive, options: dict[str, Any]) -> Outcome:
        log = logs.read_impressions(options["impressions"], **self._reading)
        history = options["history"] and logs.read_history(options["history"], **self._reading)
        self._note_missing(archive, {article for shown in log for article in shown.articles})
        scored = score_impressions(log, history or [], archive, options["seed"], self._progress)
        pages = list(zip(log, scored.scores, strict=True))
        rows: list[Sequence[object]] = [()] * sum(len(shown.rows) for shown in log)
        for shown, scores in pages:
            for row, article, score in zip(shown.rows, shown.articles, scores[0], strict=True):
                rows[row] = shown.id, article, float(f"{score:.6g}")
        mixed = [p for p in pages[int(WARM_UP * len(log)) :] if len(set(p[0].clicked)) == 2]
        times = np.array([shown.time for shown, _ in mixed])
        unit = "impressions with both clicked and unclicked stories"
        measures = [
            Measure(
                name, title, unit, times, np.array([of(s, shown.clicked) for shown, s in mixed])
            )
            for name, title, of in (
                ("auc", "A clicked story is ranked above an unclicked one (AUC)", auc),
                ("top_story", "The story ranked first was clicked", top_clicked),
            )
        ]
        return Outcome("impression article score", rows, measures, scored.weights)

    def _visits(self, archive: Archive, options: dict[str, Any]) -> Outcome:
        log, size = logs.read_visits(options["visits"], **self._reading), options["size"] or SIZE
        visits = log.visits
        self._note_missing(archive, {visit.article for visit in visits})
        offers = offer_stories(log, archive, size, options["seed"], self._progress)
        rows = (
            (datetime.fromtimestamp(v.time, UTC).isoformat(), v.article, v.previous, offered)
            for n in np.argsort(log.rows).tolist()
            for v, offered in [(visits[n], offers.offered[n])]
        )
        onward = np.array([v.previous not in ("", v.article) for v in visits])
        unit = "visits from another article" if onward.any() else "visits"
        counted = (onward | ~onward.any()) & (np.arange(len(visits)) >= int(WARM_UP * len(visits)))
        times = np.array([visit.time for visit in visits])[counted]
        title = f"The story read next was among the {size} offered"
        measure = Measure("hit_rate", title, unit, times, offers.hits[counted].astype(float))
        return Outcome("time article previous offered", rows, [measure], offers.weights)


def _check(options: dict[str, Any]) -> None:
    if bool(options["impressions"]) == bool(options["visits"]):
        raise CommandError("Give one log: either --impressions or --visits.")
    if options["impressions"] and not options["articles"]:
        raise CommandError("--impressions needs --articles, a table with id and title.")
    if options["visits"] and options["history"]:
        raise CommandError("--history goes with --impressions. Give visits a `reader` column.")
    if options["size"] is not None:
        if options["impressions"]:
            raise CommandError("--size goes with --visits.")
        if not 1 <= options["size"] <= limits.POSITIONS:
            raise CommandError(f"--size must be from 1 to {limits.POSITIONS}.")
    if options["seed"] < 0:
        raise CommandError("--seed must be 0 or more.")
    taken = {Path(options[name]).resolve(): name for name in INPUTS if options[name]}
    for name in ("output", "charts"):
        if path := options[name]:
            if path.is_dir() or not path.parent.is_dir():
                raise CommandError(f"--{name}: {path} must be a file in a folder that exists.")
            if (other := taken.setdefault(path.resolve(), name)) != name:
                raise CommandError(f"--{name} would overwrite --{other}. Name another file.")
