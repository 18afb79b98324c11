"""The shapes of what is stored as JSON about segments, themes and click clusters."""

from typing import TypedDict


class ArticleLift(TypedDict):
    id: str
    times: float  # its rate in a segment over its rate in the others


class ThemeLift(TypedDict):
    theme: int
    score: float  # in standard deviations from the average reader
    times: float
    words: list[str]


class SegmentFields(TypedDict, total=False):
    name: str
    description: str
    themes: list[ThemeLift]
    favourites: list[ArticleLift]
    signature: dict[str, float]


class ThemeStats(TypedDict):
    theme: int
    words: list[str]
    demand: float
    supply: float
    trend: list[float | None]


class VersionReport(TypedDict, total=False):
    """Segments by rule have `medians` only, and segments by interest all but that."""

    engine: str
    days: int
    articles: int
    trained_readers: int
    worth: dict[str, str | float | None]  # the fields of a ValidationResult
    trend_days: list[str]
    published_articles: int
    themes: list[ThemeStats]
    medians: dict[str, float]


class Demographics(TypedDict):
    readers: int
    mean_age: float | None
    ages: list[int]  # readers in each age band
    genders: dict[str, int]


class RandIndex(TypedDict):
    rand: float
    adjusted: float


class SplitAgreement(TypedDict):
    split: str
    all: RandIndex | None
    top: RandIndex | None  # among the biggest clusters


class FlatClustering(TypedDict):
    cutoff: float
    clusters: int
    top_readers: int
    agreement: list[SplitAgreement]
    biggest: list[Demographics]


class Dendrogram(TypedDict):
    x: list[list[float]]
    y: list[list[float]]
    sizes: list[int]


class Linkage(TypedDict):
    dendrogram: Dendrogram
    cuts: list[FlatClustering]
