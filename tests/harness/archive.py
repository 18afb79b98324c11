"""An invented archive whose sections have vocabularies of their own."""

import numpy as np

from experiments.engine.segmentation.pipeline import ArticleTexts

NOW = 1_800_000_000.0
WORDS = {
    "Sport": "football striker goalkeeper penalty league stadium coach referee tennis racket "
    "marathon sprinter medal tournament champion trophy defender midfield cyclist rowing",
    "Politics": "minister parliament election ballot coalition senator campaign voter treaty "
    "cabinet opposition referendum mayor council manifesto diplomat embassy budget debate poll",
    "Science": "telescope galaxy planet molecule genome fossil laboratory physicist particle "
    "asteroid vaccine bacteria orbit climate glacier neuron protein quantum comet volcano",
    "Food": "recipe kitchen butter garlic oven pastry noodle tomato pepper dessert "
    "chocolate bakery flavour vinegar salad cheese lemon spice sauce dinner",
}


def archive(per_section=30, seed=0):
    """(id, section, text) for each article."""
    rng = np.random.default_rng(seed)
    everything = " ".join(WORDS.values()).split()
    return [
        (
            f"{section.lower()}-{i}",
            section,
            " ".join(["The", *rng.choice(words.split(), 25), "and", *rng.choice(everything, 3)]),
        )
        for section, words in WORDS.items()
        for i in range(per_section)
    ]


def catalogue(articles):
    ids, sections, texts = zip(*articles, strict=True)
    published = np.full(len(ids), NOW - 86_400)
    return ArticleTexts(ids, sections, published, lambda indices: (texts[p] for p in indices))


def section_of(words):
    """The section that all of these words come from, if there is one."""
    found = {s for s, own in WORDS.items() for word in words if word[:3] and word in own}
    return found.pop() if len(found) == 1 else None
