"""What the demo's editors did in its two weeks. They use the same actions as real ones."""

import random
from collections import Counter
from datetime import datetime, timedelta

from dashboard.demo import audience, stories
from dashboard.demo.history import DAY, HOUR, Past, moment
from experiments.abtests.actions import decide, start_preset
from experiments.abtests.results import results
from experiments.headlines.actions import add_variants
from experiments.insights.cards import score_recent_days
from experiments.models import Experiment
from experiments.segments.actions import name_segment, put_segmentation
from experiments.segments.attributes import store_attributes
from experiments.segments.click_history import ClusterSettings, cluster_click_histories
from experiments.segments.lookup import node_tables
from experiments.segments.training import train_interests
from experiments.slots.actions import put_slot
from newsroom.actions.base import Actor
from newsroom.actions.pins import pin
from newsroom.actions.rules import add_rule
from newsroom.actions.withdrawals import withdraw
from newsroom.models import Article

DAYS = 14
ARCHIVE_DAYS = 5  # stories and reading from before the start, for the first segments
DAY_DESK, NIGHT_DESK, PRODUCT = Actor("day-desk"), Actor("night-desk"), Actor("product-team")


class EditorScript:
    def __init__(self, past: Past) -> None:
        self.past, self.site = past, past.site
        # Sections of their own, or one slot's gain would show as the next one's loss.
        news, features = ["Local", "Politics", "Business"], ["Culture", "Science", "Life"]
        self.top, _ = put_slot(PRODUCT, self.site, "top", size=3, pool_size=12, sections=news)
        self.more, _ = put_slot(PRODUCT, self.site, "more", size=4, pool_size=14, sections=features)
        self.spotlight, _ = put_slot(
            PRODUCT, self.site, "spotlight", pool_size=6, sections=["Sport"]
        )

    def play(self) -> None:
        top, more = self.top, self.more
        self.first_segments()
        self.describe_readers()
        start_preset(PRODUCT, self.spotlight, "thesis")
        trial = start_preset(PRODUCT, top, "editors")

        self.on(11, 7.5)
        self.pin(DAY_DESK, self.publish("transport-bridge-closed"), hours=5)
        self.on(11, 16)
        self.publish("transport-bridge-ferries")
        self.on(9, 6.5)
        self.publish("transport-bridge-open")
        self.on(8, 10)
        start_preset(PRODUCT, more, "personal")
        self.on(7, 11)
        self.publish("shops-secret")
        self.on(5, 9)
        self.pin(DAY_DESK, self.publish("council-annual-accounts"), hours=8)
        self.on(4, 9)
        self.adopt_the_better(trial)
        self.on(3, 18)
        rumour = self.publish("football-coach-leaves")
        self.on(3, 20.5)
        withdraw(NIGHT_DESK, rumour)
        self.on(2, 7)
        put_slot(PRODUCT, self.site, audience.READ_NEXT, size=4, pool_size=20)
        put_slot(PRODUCT, self.site, audience.SECTION_TOP, size=4, pool_size=12)
        score_recent_days(self.site)
        wreck = self.publish("port-wreck")
        self.pin(DAY_DESK, wreck, hours=14)
        self.test_headlines(wreck, hours=24)

        self.ago(9)
        appeal = self.publish("courts-appeal")
        add_rule(NIGHT_DESK, self.site, "never_lead", article=appeal)
        self.ago(5)
        warning = self.publish("nature-storm-warning")
        add_rule(DAY_DESK, self.site, "boost", top, warning, value=2, until=self.hence(12))
        self.ago(2.5)
        self.pin(DAY_DESK, self.publish("nature-storm-gates"), hours=1.5)
        self.ago(0.75)
        travel = self.publish("transport-storm-travel")
        self.pin(DAY_DESK, travel, hours=3, position=2)
        self.test_headlines(travel, hours=24)
        self.publish("stage-prize-winner", embargo_hours=20)
        self.ago(0)
        score_recent_days(self.site)
        cluster_click_histories(self.site, ClusterSettings(sample=600))

    def on(self, days_ago: int, hour: float) -> None:
        today = datetime.fromtimestamp(self.past.end, audience.ZONE)
        midnight = today.replace(hour=0, minute=0, second=0) - timedelta(days_ago)
        self.past.run_until(int((midnight + timedelta(hours=hour)).timestamp()))

    def ago(self, hours: float) -> None:
        self.past.run_until(self.past.end - int(hours * HOUR))

    def hence(self, hours: float) -> datetime:
        return moment(self.past.now + hours * HOUR)

    def publish(self, name: str, embargo_hours: float = 0) -> Article:
        self.past.publish([stories.big_stories()[name]], [self.past.now + embargo_hours * HOUR])
        return self.site.articles.get(cms_id=name)

    def pin(self, editor: Actor, article: Article, hours: float, position: int = 1) -> None:
        pin(editor, self.top, article, position, until=self.hence(hours))

    def test_headlines(self, article: Article, hours: float) -> None:
        titles = stories.big_stories()[article.cms_id].variants
        add_variants(DAY_DESK, article, [{"title": title} for title in titles], hours)

    def adopt_the_better(self, experiment: Experiment) -> None:
        found = results(experiment, detail=False)
        comparison = found.comparisons[0]
        worse = comparison.verdict.kind == "worse"
        decide(PRODUCT, experiment, found.control if worse else comparison.bucket)

    def first_segments(self) -> None:
        past, rng = self.past, random.Random("archive")
        past.schedule_stories(past.now - ARCHIVE_DAYS * DAY, past.now)
        archive = list(past.published)
        past.store(
            [
                past.reading(reader, rng.sample(archive, 16), past.now - rng.randrange(HOUR))
                for reader in audience.readers()
                for _ in range(rng.randrange(12))
            ]
        )
        sizes = {"segments": len(audience.KINDS), "themes": len(stories.beats())}
        self.general, _ = put_segmentation(PRODUCT, self.site, "general", **sizes)
        train_interests(self.general)

    def describe_readers(self) -> None:
        readers = {self.site.reader_hash(reader.id): reader for reader in audience.readers()}
        table = node_tables(self.site.pk, wait=True)["general"]
        members = Counter((table.segment_of(key), one.kind.name) for key, one in readers.items())
        # As an editor would: each segment is named after the readers who dominate it.
        segments = {segment.number: segment for segment in self.general.groups.all()}
        named = set()
        for (number, name), _ in members.most_common():
            if number in segments and name not in named:
                name_segment(PRODUCT, segments.pop(number), name)
                named.add(name)
        rng = random.Random("ages")
        ages = {key: max(18, round(rng.gauss(one.kind.age, 9))) for key, one in readers.items()}
        store_attributes(self.site, {key: {"age": float(age)} for key, age in ages.items()})
        rules = [
            {"name": "Younger", "when": "age <= median"},
            {"name": "Older", "when": "age > median"},
        ]
        put_segmentation(PRODUCT, self.site, "rules:age", rules=rules)
