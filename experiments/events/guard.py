"""How much one client may teach. Its further events are counted in reports but muted."""

from django.conf import settings

# Per client, slot, article and day, at the default rate limit.
VIEWS = 50
CLICKS = 3
NEW_IDS = 1000  # per client and day
_USUAL_RATE = 6000
_CELLS = 1 << 23
_FULL = 0xFFFF


class Guard:
    """Counts live in fixed tables by hash, so that memory does not grow with the audience."""

    def __init__(self) -> None:
        # Squared, so that a rate limit lifted for a load test lifts these out of its way too.
        scale = (settings.RATE_LIMIT / _USUAL_RATE) ** 2
        self._most = [max(usual, usual * scale) for usual in (VIEWS, CLICKS, NEW_IDS)]
        self._day = -1
        self._views = self._clicks = memoryview(b"").cast("H")

    def turn_to(self, now: float) -> None:
        if self._day != (day := int(now // 86400)):
            self._day = day
            self._views, self._clicks = (memoryview(bytearray(2 * _CELLS)).cast("H") for _ in "vc")

    def admits(self, client: int, slot: int, article: str, view: int, click: int) -> bool:
        """Views stop teaching along with clicks, so a shared address gives a fair sample."""
        cell = hash((client, slot, article)) % _CELLS
        views, clicks = self._views[cell], self._clicks[cell]
        if clicks >= self._most[1] or (view and views >= self._most[0]):
            return False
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
