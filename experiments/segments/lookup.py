from experiments.serving.frame import SegmentTable


def node_tables(site: int) -> dict[str, SegmentTable]:
    """The site's published segmentations, by key."""
    return {}
