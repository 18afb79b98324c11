from experiments.events.state import Change


def write(changes: list[Change]) -> None:
    pass
