from experiments.serving.frame import Variant


def live_variants(site: int) -> dict[str, tuple[Variant, ...]]:
    """The variants in play, by article id. An article's shares sum to 1."""
    return {}
