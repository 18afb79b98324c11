from newsroom.models.articles import Article, SectionMove, Topic
from newsroom.models.audit import AuditEntry
from newsroom.models.controls import Pin, Rule
from newsroom.models.feeds import Feed
from newsroom.models.sites import ApiKey, Member, Role, Site
from newsroom.models.slots import Slot

__all__ = [
    "ApiKey",
    "Article",
    "AuditEntry",
    "Feed",
    "Member",
    "Pin",
    "Role",
    "Rule",
    "SectionMove",
    "Site",
    "Slot",
    "Topic",
]
