"""What editors do with an insight card."""

from django.core.exceptions import ValidationError
from django.utils import timezone

from experiments.models import Insight
from newsroom.actions.base import Actor, Conflict, changing, record


def decide_insight(actor: Actor, card: Insight, status: str) -> None:
    """Mark a card done or dismissed, or open it again."""
    with changing(actor, card.site):
        if status not in ("open", "done", "dismissed"):
            raise ValidationError({"status": "Choose done, dismissed or open."})
        others = Insight.objects.filter(site=card.site, segment=card.segment).exclude(pk=card.pk)
        if status == "open" and others.filter(status="open").exists():
            raise Conflict("This segment has a newer open card.")
        card.status, card.decided_by, card.decided_at = status, actor.name, timezone.now()
        card.save(update_fields=["status", "decided_by", "decided_at"])
        record(
            actor, card.site, "decide_insight", f"Marked the insight “{card.description}” {status}"
        )
