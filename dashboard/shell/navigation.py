from dataclasses import dataclass

from dashboard.shell.pages import Request, url
from newsroom.models import Role

# Each name is that of a section, of its first page's URL and of its icon.
GROUPS = {
    "": [("desk", "Live desk"), ("articles", "Articles"), ("activity", "Activity")],
    "Results": [("performance", "Performance"), ("history", "History")],
    "Tests": [("experiments", "Experiments"), ("headlines", "Headlines"), ("what_if", "What if")],
    "Readers": [("audience", "Audience"), ("insights", "Insights")],
    "Set-up": [
        ("slots", "Slots"),
        ("feeds", "Feeds"),
        ("installation", "Installation"),
        ("people", "People"),
        ("settings", "Settings"),
    ],
}
ROLES = {"people": Role.ADMIN, "settings": Role.ADMIN}


@dataclass(frozen=True)
class MenuItem:
    name: str
    label: str
    href: str
    current: bool


def menu(request: Request) -> dict[str, list[MenuItem]]:
    groups: dict[str, list[MenuItem]] = {}
    for group, entries in GROUPS.items():
        for name, label in entries:
            if request.role >= ROLES.get(name, Role.VIEWER):
                href = url(request.site, name)
                groups.setdefault(group, []).append(
                    MenuItem(name, label, href, name == request.section)
                )
    return groups
