"""What works on a site's pages and what does not, from the last minutes' health counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from django.core.exceptions import ValidationError
from django.db.models import Sum

from experiments.analytics.design_checks import design_checks
from experiments.analytics.installation_check import LISTED, Check, HealthCounts
from experiments.analytics.installation_ids import propose_id_rule
from experiments.analytics.upkeep_checks import feed_checks, key_checks, text_checks
from experiments.core import addresses
from experiments.models import HealthCount, UnknownId
from newsroom.models import Article, Site
from newsroom.models.feeds import RULE_NAMES
from newsroom.validators import allowed_origin, origin_allowed, validate_slot_name
from newsroom.wording import counted

WINDOW_MINUTES = 15
FALLBACKS_HIGH, FALLBACKS_BAD = 0.1, 0.5
# A phone that changes network looks like a second browser, so a few are normal.
REPLAYS_HIGH = 0.05


_CAUSES = {
    "timeout": (
        "the answer took too long",
        "Serve Abovefold from your own origin or closer to your readers, or raise the timeout.",
    ),
    "late": (
        "the reader had reached the cards before the answer came",
        "Put the script tag early in <head>.",
    ),
    "error": ("the call failed", "Open a page with #abovefold-debug to see the reply."),
}
_REFUSALS = {
    "bad_token": "a token was damaged, or is another site's",
    "expired": "the page had been open for hours, or came from a cache",
    "not_in_pick": "the card was not among the picks",
    "malformed": "the request was malformed",
    "rate_limited": "one address sent too many requests",
    "too_large": "the request was too large",
    "not_kept": "the server could not write to its disk",
}
_IGNORED_READERS = {
    "guessable": (
        "a stranger could guess their id",
        "Have your server sign each id, and pass the signature with it: "
        '["consent", true, id, signature], or signature= in an app. Their histories then carry on.',
    ),
    "bad_signature": (
        "their id's signature was wrong, or made with a secret key that has ended",
        "Sign with the current secret key, and pass the signature on every page.",
    ),
}


def _could_be_origin(text: str) -> bool:
    try:
        return "*" not in text and allowed_origin(text) == text
    except ValidationError:
        return False


def _could_be_slot(name: str) -> bool:
    try:
        validate_slot_name(name)
    except ValidationError:
        return False
    return name != "other"  # the counters' name for what is past their cap


def _origin(site: Site, counts: HealthCounts) -> Check:
    about = "origin", "Origin allowed"
    asked = [name for name, _ in counts["origin"].most_common()]
    refused = [name for name in asked if not origin_allowed(name, site.origins)]
    arriving = counts["pick"].total() or counts["unknown_slot"].total()
    if refused := refused[:LISTED]:
        return Check(
            *about,
            "warn" if arriving else "bad",
            f"Pages on {', '.join(refused)} were refused.",
            "Allow an origin only if it is yours. Translations and copies show up here too.",
            list(filter(_could_be_origin, refused)),
        )
    if not site.origins:
        return Check(*about, "warn", "No origin is allowed yet.", "Load a page to add its origin.")
    allowed = f"Allowed: {', '.join(site.origins)}."
    if arriving:
        return Check(*about, "good", f"{allowed} None was refused.")
    return Check(*about, "waiting", allowed)


def _slots(site: Site, counts: HealthCounts) -> Check:
    about = "slots", "Slots found"
    known = set(site.slots.values_list("name", flat=True))
    asked = [name for name, _ in counts["unknown_slot"].most_common()]
    if missing := [name for name in asked if name not in known][:LISTED]:
        possible = list(filter(_could_be_slot, missing))
        return Check(
            *about,
            "warn" if counts["pick"] else "bad",
            f"Pages ask for slots that do not exist: {', '.join(missing)}.",
            "They keep the editors' order until you create them."
            + ("" if possible == missing else f" Some need renaming. {validate_slot_name.message}"),
            possible,
        )
    if used := sorted(known.intersection([*asked, *counts["pick"]])):
        return Check(*about, "good", f"Pages ask for {', '.join(used)}.")
    return Check(*about, "waiting", "No page has asked for a slot.")


def _arrivals(counts: HealthCounts) -> Iterator[Check]:
    picks, events = counts["pick"].total(), counts["event"]
    # Each step is at fault only once the one before it has had enough traffic.
    steps = (
        (
            "pick",
            picks,
            False,
            "Load a page that has the tag and a slot. If nothing arrives, check the key, and that "
            "the page's Content Security Policy allows this address.",
        ),
        (
            "view",
            events["view"],
            picks >= 50,
            "Keep a picked card on screen for a second. Staff are not counted. A server or app "
            "that asks for picks has to report views too.",
        ),
        (
            "click",
            events["click"],
            events["view"] >= 1000,
            "Click the headline of a picked card. It has to be a link.",
        ),
        (
            "read",
            events["read"],
            events["click"] >= 20,
            "Put the script tag on article pages too, then follow a pick and read for a moment.",
        ),
    )
    for name, count, overdue, advice in steps:
        about = (
            f"{name}s",
            "Reading time arriving" if name == "read" else f"{name.title()}s arriving",
        )
        if count:
            yield Check(*about, "good", f"{counted(count, 'report' if name == 'read' else name)}.")
        elif overdue:
            yield Check(*about, "warn" if name == "read" else "bad", "None has arrived.", advice)
        else:
            yield Check(*about, "waiting", "None yet.", advice)


def _fallbacks(counts: HealthCounts) -> Check:
    about = "fallbacks", "Fallback rate"
    causes: Counter[str] = Counter()
    for detail, count in counts["fallback"].items():
        causes[detail.rpartition(":")[2]] += count
    total = causes.total() + counts["event"]["page"]
    if not total:
        return Check(*about, "waiting", "No page has been shown yet.")
    rate = causes.total() / total
    finding = f"{rate:.1%} of {counted(total, 'slot')} shown fell back to the editors' order"
    if not causes:
        return Check(*about, "good", f"{finding}.")
    why = "; ".join(f"{_CAUSES[cause][0]} ({count:,})" for cause, count in causes.most_common())
    if rate < FALLBACKS_HIGH:
        return Check(*about, "good", f"{finding}: {why}.")
    advice = _CAUSES[causes.most_common(1)[0][0]][1]
    return Check(*about, "warn" if rate < FALLBACKS_BAD else "bad", f"{finding}: {why}.", advice)


def _cache(counts: HealthCounts) -> Check:
    about = "cache", "Picks not cached"
    picks, pages = counts["pick"].total(), counts["event"]["page"]
    replayed = counts["replayed"].total()
    if replayed > REPLAYS_HIGH * max(picks, pages):
        finding = f"{counted(replayed, 'report')} came with a token that another browser had used."
    elif pages > 2 * picks + 10:
        finding = f"{counted(pages, 'slot')} were shown from only {counted(picks, 'pick')}."
    elif pages or counts["event"]["view"]:
        return Check(*about, "good", "No sign that a cache gives one pick to several readers.")
    else:
        return Check(*about, "waiting", "No page has been shown yet.")
    return Check(
        *about,
        "bad",
        finding,
        "A cache is probably replaying picks, which spoils learning and experiments. Exclude "
        "/api/v1/ from your CDN, and do not cache pages that carry data-abovefold-token.",
    )


def _occasional_checks(site: Site, counts: HealthCounts, now: float) -> Iterator[Check]:
    """Checks that are shown only while they fail."""
    events = counts["event"].total()
    refused = Counter({why: n for why, n in counts["refused"].items() if why in _REFUSALS})
    if refused.total() > 0.02 * events:
        why = "; ".join(f"{_REFUSALS[why]} ({count:,})" for why, count in refused.most_common())
        advice = "Open a page with #abovefold-debug to see which."
        yield Check("refusals", "Requests refused", "warn", f"Refused because {why}.", advice)
    if ignored := counts["reader_ignored"].most_common():
        why = "; ".join(f"{_IGNORED_READERS[why][0]} ({count:,})" for why, count in ignored)
        yield Check(
            "readers",
            "Readers recognised",
            "warn",
            f"Readers were treated as anonymous because {why}.",
            f"{_IGNORED_READERS[ignored[0][0]][1]} The signature, in PHP: "
            "hash_hmac('sha256', $id, hash('sha256', $secretKey))",
        )
    pages = counts[addresses.OWN].total() + counts[addresses.SHARED].total()
    # A few readers sit behind proxies of their own.
    unlisted = counts["untrusted_proxy"].total() > 0.5 * pages
    remedy = (
        "Add your CDN's or proxy's addresses to ABOVEFOLD_TRUSTED_PROXIES."
        if unlisted
        else "Have your proxy send X-Forwarded-For."
    )
    if addresses.mostly_shared(site.pk, now):
        yield Check(
            "proxy",
            "Readers' addresses",
            "warn",
            "Readers arrive from a few shared addresses. Abovefold learns from them all, but "
            "cannot keep one sender of false clicks from swaying results.",
            f"This is expected while you test from one desk. Otherwise: {remedy}",
        )
    if (muted := counts["muted"].total()) > 0.2 * pages:
        yield Check(
            "muted",
            "Learning from everyone",
            "warn",
            f"{counted(muted, 'page view')} of {pages:,} came from unusually busy addresses. "
            "They count in totals, and decide nothing.",
            f"That is right for robots, offices and load tests. If it is your readers: {remedy}",
        )
    seen = UnknownId.objects.filter(site_id=site.pk, last_seen__gte=now - WINDOW_MINUTES * 60)
    unknown = seen.exclude(cms_id__in=Article.objects.filter(site=site).values("cms_id"))
    if proposal := propose_id_rule(site, now):
        yield Check(
            "catalogue",
            "Ids in the catalogue",
            "warn",
            f"Your pages call a story “{proposal.on_page}”, and its feed calls it "
            f"“{proposal.stored}”. Until they agree, pins and withdrawals miss the cards.",
            f"Taking ids from {RULE_NAMES[proposal.rule]} matches "
            f"{counted(proposal.cards, 'card')}. Stories keep their history.",
            id_rule=proposal.rule,
        )
    elif count := unknown.count():
        examples = ", ".join(unknown.values_list("cms_id", flat=True)[:3])
        ids, capped = counted(count, "id"), counts["unknown_over_cap"]
        over = " There are too many: new ones are not learned from." if capped else ""
        yield Check(
            "catalogue",
            "Ids in the catalogue",
            "warn",
            f"The catalogue lacks {ids} that pages show, such as {examples}.{over}",
            "They compete as usual, but have no title here and cannot be pinned. Add a feed or "
            "import with the same ids.",
        )


def check_installation(site: Site, now: float) -> list[Check]:
    since = int(now) - WINDOW_MINUTES * 60
    rows = HealthCount.objects.filter(site_id=site.pk, time__gte=since)
    counts: HealthCounts = defaultdict(Counter)
    for name, detail, count in rows.values_list("name", "detail").annotate(total=Sum("count")):
        counts[name][detail] = int(count)
    return [
        *key_checks(site, counts),
        _origin(site, counts),
        _slots(site, counts),
        *_arrivals(counts),
        _fallbacks(counts),
        _cache(counts),
        *design_checks(site, counts, since),
        *feed_checks(site),
        *text_checks(site),
        *_occasional_checks(site, counts, now),
    ]
