"""Each kind of editors' rule. The model, API, forms, explanations and serving all read these."""

from collections.abc import Callable
from dataclasses import dataclass

from newsroom import limits

NEWS_VALUE_STEP = 1.5  # each step from the ordinary 3 multiplies a story's score by this


@dataclass(frozen=True)
class RuleValue:
    """The number that a rule takes."""

    label: str
    meaning: str  # where a form is for any kind
    low: float
    high: float
    usual: float
    choices: tuple[tuple[float, str], ...] = ()  # what the dialog offers; else a whole number


@dataclass(frozen=True)
class RuleKind:
    name: str
    label: str
    title: str  # of its dialog
    button: str  # that confirms it
    explanation: str
    # What a rule does, from its value, its section, and its slot's name. Either may be empty.
    describe: Callable[[float, str, str], str]
    for_article: bool = True  # else it is for a whole slot
    for_section: bool = False
    value: RuleValue | None = None
    hours: int = 0  # how long it lasts by default; 0: until it is lifted
    hours_label: str = "For"
    binds_editors_order: bool = False  # else it acts only where a policy chooses
    usually_everywhere: bool = False  # its dialog starts at every slot
    # The factor on a story's score, from the value and the share of the rule's time that is left.
    weight: Callable[[float, float], float] | None = None
    promotes_above: float | None = None  # a higher value brings the article into the pool


def _in(slot: str) -> str:
    return slot or "every slot"


BOOST = RuleKind(
    "boost",
    "Boost",
    title="Boost",
    button="Boost",
    explanation="It gets extra weight, which fades to nothing by the end.",
    describe=lambda value, _, slot: (
        f"{'Boosted' if value >= 1 else 'Held back'} ×{value:g}, fading, in {_in(slot)}"
    ),
    value=RuleValue(
        "How much",
        "a factor, such as 2",
        low=0.1,
        high=10,
        usual=2,
        choices=((1.5, "A little"), (2, "Clearly"), (4, "Strongly"), (0.5, "Hold it back instead")),
    ),
    hours=3,
    weight=lambda value, left: value**left,
    promotes_above=1,
)
NEWS_VALUE = RuleKind(
    "news_value",
    "News value",
    title="News value and lifetime",
    button="Set news value",
    explanation="Its news value weighs beside its clicks for as long as its lifetime lasts.",
    describe=lambda value, _, slot: f"News value {value:g} of 5 in {_in(slot)}",
    value=RuleValue(
        "News value",
        "1 to 5, where 3 is ordinary",
        low=1,
        high=5,
        usual=4,
        choices=(
            (5, "5: top news"),
            (4, "4: important"),
            (3, "3: ordinary"),
            (2, "2: minor"),
            (1, "1: filler"),
        ),
    ),
    hours=24,
    hours_label="Lifetime",
    usually_everywhere=True,
    weight=lambda value, _: NEWS_VALUE_STEP ** (value - 3),
    promotes_above=2,
)
GUARANTEE = RuleKind(
    "guarantee",
    "Guaranteed views",
    title="Guarantee views",
    button="Guarantee",
    explanation="It gets a share of the last free position until it has had these views.",
    describe=lambda value, _, slot: f"Guaranteed {value:,.0f} views in {_in(slot)}",
    value=RuleValue("Views", "views", low=1, high=100_000_000, usual=5000),
    hours=168,
    promotes_above=0,
)
NEVER_LEAD = RuleKind(
    "never_lead",
    "Never lead",
    title="Never lead",
    button="Never lead",
    explanation="It may stand anywhere but at position 1.",
    describe=lambda _, __, slot: f"Never leads in {slot or 'any slot'}",
    binds_editors_order=True,
)
BLOCK = RuleKind(
    "block",
    "Block",
    title="Block from a slot",
    button="Block",
    explanation="It stays out of the slot for every reader.",
    describe=lambda _, __, slot: f"Blocked from {_in(slot)}",
    binds_editors_order=True,
)
SECTION_CAP = RuleKind(
    "section_cap",
    "Section cap",
    title="Cap a section",
    button="Set cap",
    explanation="A cap gives way only where a position would otherwise stay empty.",
    describe=lambda value, section, slot: (
        f"At most {value:g} from {section or 'each section'} in {_in(slot)}"
    ),
    for_article=False,
    for_section=True,
    value=RuleValue("Stories at most", "stories", low=1, high=limits.POSITIONS, usual=2),
)
FREEZE = RuleKind(
    "freeze",
    "Freeze",
    title="Freeze to the editors’ order",
    button="Freeze",
    explanation="Every reader gets the editors’ order. Pins, blocks and withdrawals still hold.",
    describe=lambda _, __, slot: f"Frozen to the editors’ order: {_in(slot)}",
    binds_editors_order=True,
    for_article=False,
)

RULE_KINDS = {
    kind.name: kind
    for kind in (BOOST, NEWS_VALUE, GUARANTEE, NEVER_LEAD, BLOCK, SECTION_CAP, FREEZE)
}


def choices() -> list[tuple[str, str]]:
    """A migration names this function, so that a new kind needs no migration of its own."""
    return [(kind.name, kind.label) for kind in RULE_KINDS.values()]
