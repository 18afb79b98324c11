"""Draws a picture for each invented story, so that the demo needs no photographs."""

from collections.abc import Callable, Iterator
from random import Random

WIDTH, HEIGHT = 900, 560
HORIZON = 390
INK, CREAM = "#1f2d3a", "#f7efdf"
ACCENTS = ("#c8553d", "#e9b44c", "#3d7a80", "#f0dfc0", "#8a4f5e", "#5b8c6a", "#e08e5b")
# The top of the sky, its foot, the sun, the hills and the water.
LIGHTS = (
    ("#8fb8cc", "#f3e6cb", "#fff7e0", "#7f9fa3", "#3f7189"),
    ("#4f6590", "#f2b48a", "#ffe3ad", "#7b6f8c", "#394f74"),
    ("#a9c4c0", "#f6eedb", "#e9b44c", "#8aa595", "#4f8783"),
    ("#d98a6a", "#f8dca8", "#fff3d1", "#a9736c", "#5a5f7d"),
    ("#1f3352", "#6583a3", "#f4efdc", "#34496a", "#1b2e49"),
)

Shapes = Iterator[str]


def _box(x: float, y: float, width: float, height: float, fill: str, opacity: float = 1) -> str:
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" '
        f'fill="{fill}" opacity="{opacity}"/>'
    )


def _disc(x: float, y: float, radius: float, fill: str) -> str:
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius:.0f}" fill="{fill}"/>'


def _shape(fill: str, *points: tuple[float, float]) -> str:
    corners = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    return f'<polygon points="{corners}" fill="{fill}"/>'


def _hill(rng: Random, level: int, fill: str) -> str:
    a, b, c, d = (level + rng.randint(-spread, spread) for spread in (35, 110, 110, 35))
    return f'<path d="M0 {a}C300 {b} 600 {c} {WIDTH} {d}V{HEIGHT}H0z" fill="{fill}"/>'


def _houses(rng: Random) -> Shapes:
    x = rng.randint(-40, 120)
    end = rng.randint(700, WIDTH)
    yield _box(0, HORIZON, WIDTH, 14, INK)
    while x < end:
        width, top = rng.choice((78, 104)), HORIZON - rng.choice((110, 146, 182))
        yield _box(x, top, width, HORIZON - top, colour := rng.choice(ACCENTS))
        yield _box(x, HORIZON + 14, width, (HORIZON - top) * 0.6, colour, 0.22)
        yield _shape(INK, (x - 3, top), (x + width / 2, top - 44), (x + width + 3, top))
        for left in range(x + 20, x + width - 20, 26):
            for y in range(top + 16, HORIZON - 30, 36):
                yield _box(left, y, 12, 19, rng.choice((CREAM, CREAM, INK)), 0.85)
        x += width + 3


def _town_hall(rng: Random) -> Shapes:
    x = rng.randint(300, 600)
    yield _box(0, HORIZON, WIDTH, HEIGHT, "#b9a88c")
    yield _disc(x, 130, 42, ACCENTS[2])
    yield _box(x - 42, 130, 84, 90, ACCENTS[3])
    yield _disc(x, 156, 16, INK)
    yield _box(x - 190, 240, 380, HORIZON - 240, "#8d7f6c")
    yield _shape(CREAM, (x - 212, 250), (x, 178), (x + 212, 250))
    for left in range(x - 190, x + 190, 51):
        yield _box(left, 250, 23, HORIZON - 250, CREAM)
    yield _box(x - 225, HORIZON - 8, 450, 20, ACCENTS[3])
    for y in (455, 505):
        for left in range(rng.randint(0, 30), WIDTH, 52):
            head = y + rng.randint(-14, 14)
            yield _disc(left, head + 46, 28, coat := rng.choice((INK, *ACCENTS[:3])))
            yield _box(left - 28, head + 46, 56, 90, coat)
            yield _disc(left, head, 15, rng.choice(("#e3b590", "#a9714b", "#6b4430")))


def _docks(rng: Random) -> Shapes:
    x = rng.randint(90, 260)
    for mast in (x + 90, x + rng.randint(360, 520)):
        top = rng.randint(80, 140)
        yield _box(mast, top, 14, HORIZON - top, INK)
        yield _shape(INK, (mast - 70, top + 30), (mast + 7, top), (mast + 190, top + 30))
        yield _box(mast + 140, top + 28, 3, 60, INK)
        yield _box(mast + 110, top + 88, 62, 28, rng.choice(ACCENTS))
    for left in range(x + 30, x + 470, 65):
        for level in range(1, rng.randint(2, 5)):
            yield _box(left, HORIZON - 31 * level, 62, 28, rng.choice(ACCENTS))
    yield _box(x + 495, HORIZON - 110, 60, 110, CREAM)
    yield _shape(INK, (x - 30, HORIZON), (x + 590, HORIZON), (x + 570, 455), (x + 25, 455))


def _regatta(rng: Random) -> Shapes:
    for size, x in zip((0.5, 0.7, 1.0, 1.5), rng.sample(range(130, 820, 160), 4), strict=True):
        y, mast, half = HORIZON - 20 + 85 * size, 210 * size, 80 * size
        yield _shape(CREAM, (x, y - mast), (x, y - 8), (x - half, y - 8))
        yield _shape(
            rng.choice(ACCENTS), (x + 6, y - mast * 0.9), (x + 6, y - 8), (x + half, y - 8)
        )
        keel = y + 20 * size
        yield _shape(
            INK, (x - half, y), (x + half, y), (x + half * 0.6, keel), (x - half * 0.8, keel)
        )


def _fair(rng: Random) -> Shapes:
    x, stripe = rng.randint(300, 600), rng.choice(ACCENTS[:3])
    yield _box(0, HORIZON + 30, WIDTH, HEIGHT, INK)
    for index, left in enumerate(range(x - 225, x + 225, 50)):
        fill = CREAM if index % 2 else stripe
        yield _shape(fill, (x, 150), (left, 320), (left + 50, 320))
        yield _box(left, 326, 50, 120, fill)
        yield _disc(left + 25, 320, 25, fill)
    yield _shape(INK, (x, 350), (x - 52, 447), (x + 52, 447))
    for left in range(0, WIDTH, 50):
        y, next_y = (110 - (at - 450) ** 2 / 2400 for at in (left, left + 46))
        yield _shape(rng.choice(ACCENTS), (left, y), (left + 46, next_y), (left + 23, y + 46))


def _lighthouse(rng: Random) -> Shapes:
    x = rng.randint(220, 680)
    edge = 0 if x > WIDTH / 2 else WIDTH
    yield _shape("#fff3c455", (x, 140), (edge, 50), (edge, 240))
    for band in range(5):
        y, half = 165 + band * 48, 26 + band * 4
        corners = (x - half, y), (x + half, y), (x + half + 4, y + 49), (x - half - 4, y + 49)
        yield _shape(ACCENTS[0] if band % 2 else CREAM, *corners)
    yield _box(x - 19, 122, 38, 38, ACCENTS[1])
    yield _box(x - 36, 158, 72, 9, INK)
    yield _shape(INK, (x - 28, 123), (x, 92), (x + 28, 123))
    yield _shape(INK, (x - 230, 470), (x - 90, 400), (x + 70, 392), (x + 210, 470))


def _orchard(rng: Random) -> Shapes:
    for level, fill in ((370, "#9db57f"), (430, "#6f9a68"), (500, "#456f56")):
        yield _hill(rng, level, fill)
    for size, x in zip((30, 38, 48, 60, 78), rng.sample(range(70, 880, 130), 5), strict=True):
        foot = 330 + size * 2.7
        yield _box(x - size / 10, foot - size * 2, size / 5, size * 2, INK)
        yield _disc(x, foot - size * 2, size, rng.choice(ACCENTS))


SCENES: dict[str, Callable[[Random], Shapes]] = {
    "politics": _town_hall,
    "business": _docks,
    "sport": _regatta,
    "culture": _fair,
    "science": _lighthouse,
    "life": _orchard,
}


def draw(seed: str, section: str) -> str:
    """An SVG scene that suits the section, and is the same whenever the seed is."""
    rng = Random(seed)
    zenith, glow, sun, hills, water = rng.choice(LIGHTS)
    shapes = [
        _box(0, 0, WIDTH, HORIZON, "url(#sky)"),
        _disc(rng.randint(90, 810), rng.randint(90, 220), rng.randint(36, 64), sun),
        _hill(rng, 310, hills),
        _box(0, HORIZON, WIDTH, HEIGHT, water),
        *(
            _box(rng.randint(-40, WIDTH), y, rng.randint(50, 190), 3, glow, 0.35)
            for y in range(HORIZON + 16, HEIGHT, 11)
        ),
        *SCENES.get(section.lower(), _houses)(rng),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}">'
        f'<linearGradient id="sky" x2="0" y2="1"><stop stop-color="{zenith}"/>'
        f'<stop offset="1" stop-color="{glow}"/></linearGradient>{"".join(shapes)}</svg>'
    )
