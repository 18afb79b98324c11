"""GET /picks."""

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.request import Request

from experiments.api.public import picks_query, query
from experiments.api.public.access import Caller
from experiments.api.public.base import KEY, PUBLIC, READER, REFUSALS, PublicView, read_body
from experiments.api.public.errors import RequestRefused
from experiments.api.public.page_pools import page_pools
from experiments.api.public.serializers import PicksSerializer
from experiments.core import candidate_sets, counters
from experiments.core.served import Device
from experiments.core.spool_entries import CandidatesEntry
from experiments.serving import cached_orders
from experiments.serving.picks import pick_page
from experiments.serving.pools import Pool
from newsroom import limits

_PARAMETERS = {
    "candidates": "Ids in the editors' order, joined by commas. Use `candidates.NAME` for one of "
    "several slots, and likewise for the next four. Repeats are joined in order.",
    "fallback": "For a slot without candidates, the ids that it shows until picks arrive. They "
    "are its candidates while the site is observed.",
    "links": "In place of `candidates`, the addresses of their articles.",
    "shapes": "A mark for each candidate. Cards trade places only with those of the same mark.",
    "order": "The cached order that the page shows.",
    "cards": "Ids of cards outside the slots, or none. Variants then come apart, in `tests`.",
    "page": "The id of the article being read. Its story is not picked.",
    "page_url": "In place of `page`, the page's address.",
    "exclude": "Ids whose stories are not picked, joined by commas; or `exclude.NAME`.",
    "source": "How the reader arrived: direct, search, social, internal, or a label of your own.",
    "region": "The reader's region, as a short label.",
    "section": "The page's section; or `section.NAME`. Unless the page is an article, a slot that "
    "is filled from its pool takes only that section's stories.",
}
_FLAGS = {
    "check": "Only asks for `withdrawn`: it is no page view.",
    "details": "Adds each article's teaser, authors and other fields.",
}
_ANSWERS = {200: PicksSerializer, 404: OpenApiResponse(dict, "No such slot."), **REFUSALS}


def _count(caller: Caller, pools: list[Pool], templates: list[Pool], cached: bool) -> None:
    site = caller.site.id
    if caller.crawler and not cached:
        counters.add(site, "crawler")
        return
    for pool in pools:
        if not cached:
            counters.add(site, "pick", pool.slot.name)
        if candidate_sets.is_due(pool.slot.id, pool.digest):
            # A slot's own pool is nobody's invention.
            client = caller.client_hash() if pool.offered else 0
            offered = pool.offered and pool not in templates
            cards = None if offered and pool.cards == tuple(pool.ids) else pool.cards
            shapes = pool.positions.marks if pool.positions else ""
            entry = CandidatesEntry(
                pool.slot.id, pool.digest, pool.ids, offered, int(caller.now), client, cards, shapes
            )
            candidate_sets.add(entry, bool(client) and not caller.may_carry_everybody())


class PicksView(PublicView):
    methods = ("GET", "POST")

    @extend_schema(
        operation_id="picks",
        parameters=[
            KEY,
            OpenApiParameter(
                "slot",
                str,
                required=True,
                many=True,
                explode=True,
                style="form",
                description="A slot's name. Repeat it for each of the page's slots.",
            ),
            *(OpenApiParameter(name, str, description=text) for name, text in _PARAMETERS.items()),
            *(OpenApiParameter(name, int, enum=[1], description=t) for name, t in _FLAGS.items()),
            OpenApiParameter(
                "cache", int, description="Asks for an `order` to keep for so many seconds."
            ),
            *READER,
            OpenApiParameter(
                "device",
                str,
                enum=[device.name.lower() for device in Device],
                description="The reader's device, in place of what the user agent says.",
            ),
        ],
        responses=_ANSWERS,
        **PUBLIC,
    )
    def get(self, request: Request) -> HttpResponse:
        """Which stories to show in each of a page's slots."""
        return self._answer(self.caller.environ.get("QUERY_STRING", ""))

    @extend_schema(
        operation_id="picks_by_post",
        parameters=[KEY],
        request={"text/plain": str},
        responses={413: OpenApiResponse(dict, "Too large."), **_ANSWERS},
        **PUBLIC,
    )
    def post(self, request: Request) -> HttpResponse:
        """The same, with a query that is too long for an address as the body."""
        body = read_body(self.caller.environ, limits.PICKS_BYTES).decode("latin-1")
        return self._answer(f"{self.caller.environ.get('QUERY_STRING', '')}&{body}")

    def _answer(self, text: str) -> HttpResponse:
        caller = self.caller
        site, now = caller.site, caller.now
        reader, text = query.take(text, "reader")
        signature, text = query.take(text, "signature") if "&signature=" in text else ("", text)
        of_view, text = picks_query.take_view(text)
        _, device, check, options, _ = parsed = picks_query.parse(text)
        region = "" if options.cache else caller.region()
        context, pools, templates, missing, shared, ids = page_pools(
            site, parsed, of_view, region, caller.crawler, now
        )
        for name in missing:
            counters.add_free_text(site.id, "unknown_slot", name)
        if not (pools or options.cards):
            raise RequestRefused(404, "unknown_slot", "slot", f"There is no slot {missing[0]!r}.")
        asked = pools
        if options.cache:
            pools = [cached_orders.as_cards(site, pool, context, now) for pool in pools]
        device = caller.device if device is None else device
        who = 0 if options.cache else caller.reader(reader, signature)
        uncounted = caller.crawler or check
        picks, tests = pick_page(
            site, caller.histories, pools, who, device, now, uncounted, options, shared, context
        )
        for pool in (*asked, *templates) if options.cache else templates:
            picks[pool.slot.name]["withdrawn"] = pool.hidden
        for name, of_links in ids.items():
            picks[name]["ids"] = of_links
        reply: dict[str, object] = {"slots": picks}
        if not check:
            _count(caller, pools, templates, bool(options.cache))
        if tests:
            reply["tests"] = tests
        if missing:
            reply["unknown_slots"] = missing
        if caller.reader_ignored:
            reply["reader_ignored"] = caller.reader_ignored
        if site.config.observe_only:
            reply["observe"] = True
        return self.reply(reply)
