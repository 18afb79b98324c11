"""How much the policies learn from one client. Its further events are muted."""

from django.conf import settings

# Per client, slot, article and day, at the default rate limit: about what one reader does.
VIEWS = 5
CLICKS = 1
# And one in so many of what all clients contributed, which is room for a crowd behind one address.
CROWD = 100
NEW_IDS = 1000  # per client and day
_USUAL_RATE = 6000
_CELLS = 1 << 23
_STORY_CELLS = 1 << 20
_FULL = 0xFFFF


class ClientGuard:
    """Counts live in fixed tables by hash, so that memory does not grow with the audience."""

    def __init__(self) -> None:
        # Squared, so that a rate limit lifted for a load test lifts these out of its way too.
        scale = (settings.RATE_LIMIT / _USUAL_RATE) ** 2
        self._most = [max(usual, usual * scale) for usual in (VIEWS, CLICKS, NEW_IDS)]
        self._day = -1
        self._views = self._clicks = memoryview(b"").cast("H")
        self._all_views = self._all_clicks = memoryview(b"").cast("I")

    def start_day(self, now: float) -> None:
        if self._day != (day := int(now // 86400)):
            self._day = day
            self._views, self._clicks = (memoryview(bytearray(2 * _CELLS)).cast("H") for _ in "vc")
            self._all_views, self._all_clicks = (
                memoryview(bytearray(4 * _STORY_CELLS)).cast("I") for _ in "vc"
            )

    def admits(self, client: int, slot: int, article: str, view: int, click: int) -> bool:
        """Views are muted along with clicks, so a shared address gives a fair sample."""
        cell = hash((client, slot, article)) % _CELLS
        views, clicks = self._views[cell], self._clicks[cell]
        story = hash((slot, article)) % _STORY_CELLS
        if views or clicks:
            if clicks >= self._most[1] + self._all_clicks[story] // CROWD:
                return False
            if view and views >= self._most[0] + self._all_views[story] // CROWD:
                return False
        self._all_views[story] += view
        if click:
            self._all_clicks[story] += 1
        if views < _FULL:  # a full cell stops counting, which only a lifted limit reaches
            self._views[cell] = views + view
        if click and clicks < _FULL:
            self._clicks[cell] = clicks + 1
        return True

    def admits_new_id(self, client: int) -> bool:
        cell = hash((client,)) % _CELLS
        if self._views[cell] >= self._most[2]:
            return False
        self._views[cell] = min(self._views[cell] + 1, _FULL)
        return True
