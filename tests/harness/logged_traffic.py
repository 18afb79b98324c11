import io
import json
import random

from django.core.management import call_command

RATES = {"a0": 0.1, "a1": 0.1, "a2": 0.6, "a3": 0.2}


def command(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out)
    return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()


def read_pages(node, count, *slots, seconds=None):
    """Readers who see every position, and click by RATES."""
    rng = random.Random(0)
    node.sync()
    for _ in range(count):
        events = []
        for pick in node.picks(*slots).json["slots"].values():
            for article in pick["articles"]:
                event = {"token": pick["token"], "article": article["id"]}
                clicked = rng.random() < RATES.get(article["id"], 0.1)
                events.append({**event, "type": "click" if clicked else "view"})
                if clicked and seconds:
                    events.append({**event, "type": "read", "seconds": seconds})
        assert node.events(*events).status == 202
    node.sync()
