"""Invented stories, and the truth about how much simulated readers like them.

Story number n is always the same story, so history, live readers and a later run agree on it.
"""

import random
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

PLACES = ("Northgate", "Saltmarsh", "the Old Town", "Ropewalk", "Kiln Hill", "Ferry Point")
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")


@dataclass(frozen=True, slots=True)
class Draft:
    id: str
    title: str
    section: str
    text: str
    appeal: float  # its click rate when new, against the typical story's
    half_life: float  # hours
    bounce: float  # the share of its readers who leave at once
    seconds: float  # how long the others stay
    topic: str = ""
    variants: dict[str, float] = field(default_factory=dict)

    def fields(self, origin: str) -> dict[str, object]:
        """As a CMS would send them."""
        words = {name: getattr(self, name) for name in ("id", "title", "section", "topic", "text")}
        return words | {"teaser": self.text.partition("\n\n")[0], **addresses(self.id, origin)}


def addresses(article_id: str, origin: str) -> dict[str, str]:
    return {
        "url": f"{origin}/demo/articles/{article_id}",
        "image_url": f"{origin}/demo/pictures/{article_id}.svg",
    }


@cache
def beats() -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for file in sorted((files(__package__) / "copy").iterdir(), key=lambda file: file.name):
        found |= tomllib.loads(file.read_text(encoding="utf-8"))
    return found


def beat_of(article_id: str) -> str:
    return article_id.partition("-")[0]


def number_of(article_id: str) -> int | None:
    beat, _, number = article_id.partition("-")
    return int(number) if beat in beats() and number.isdecimal() else None


def next_number(article_ids: Iterable[str]) -> int:
    return 1 + max((n for n in map(number_of, article_ids) if n is not None), default=-1)


@cache
def big_stories() -> dict[str, Draft]:
    text = (files(__package__) / "big_stories.toml").read_text(encoding="utf-8")
    found = {}
    for name, given in tomllib.loads(text).items():
        beat = beat_of(name)
        usual = {"section": beats()[beat]["section"], "half_life": 9, "bounce": 0.15, "seconds": 70}
        words = body(given.pop("standfirst"), beat, random.Random(name))
        found[name] = Draft(id=name, text=words, **usual | given)
    return found


@cache
def truth_about(article_id: str) -> Draft:
    """Also for an article that a visitor to the demo has added."""
    if (number := number_of(article_id)) is not None:
        return draft(number)
    appeal = random.Random(article_id).lognormvariate(0, 0.5)
    return big_stories().get(article_id) or Draft(article_id, "", "", "", appeal, 10, 0.2, 55)


@cache
def draft(number: int) -> Draft:
    """Each round of stories visits every beat once; no headline repeats within 30 rounds."""
    turn, place = divmod(number, len(beats()))
    name = random.Random(f"round {turn}").sample(sorted(beats()), len(beats()))[place]
    beat, rng = beats()[name], random.Random(f"story {number}")
    step = turn + sorted(beats()).index(name)  # beats have 6 angles and 5 subjects, so all pair up
    headline, standfirst = beat["angles"][step % len(beat["angles"])]
    words = {
        "it": beat["subjects"][step % len(beat["subjects"])],
        "place": rng.choice(PLACES),
        "day": rng.choice(DAYS),
    }
    count = rng.randint(3, 9)
    return Draft(
        id=f"{name}-{number}",
        title=headline.format(n=count, **words),
        section=beat["section"],
        text=body(standfirst.format(n=count, **words), name, rng, words["place"]),
        appeal=rng.lognormvariate(0, 0.5),
        half_life=10 * rng.lognormvariate(0, 0.4),
        bounce=rng.betavariate(4, 16),
        seconds=55 * rng.lognormvariate(0, 0.3),
    )


def body(standfirst: str, beat: str, rng: random.Random, place: str = PLACES[0]) -> str:
    background = beats()[beat]["background"]
    sentences = [
        background[index].format(n=rng.randint(3, 9), place=place, day=rng.choice(DAYS))
        for index in sorted(rng.sample(range(len(background)), 6))
    ]
    return "\n\n".join([standfirst, *(" ".join(sentences[at : at + 2]) for at in (0, 2, 4))])
