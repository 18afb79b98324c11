// Views and clicks.

const _watcher = new IntersectionObserver(
  (entries) =>
    entries.map(({ target, intersectionRatio }) => {
      const _pick = _picked.get(target);
      if (!_pick || _pick.seen) return;
      // Half of a card that is taller than the screen may never fit on it.
      if (_shown() && intersectionRatio >= (target.offsetHeight > innerHeight ? 0.3 : 0.5)) {
        _pick.timer ||= setTimeout(() => {
          _pick.seen = _picked.get(target) == _pick;
          if (_pick.seen) _report({ type: "view", ..._pick.event });
        }, 1000);
      } else _pick.timer = clearTimeout(_pick.timer);
    }),
  { threshold: [0.3, 0.5] },
);

// Observing afresh makes the watcher report each card's present state.
const _watch = () => {
  _watcher.disconnect();
  _picked.forEach((_pick, _card) => {
    _pick.timer = clearTimeout(_pick.timer);
    if (_card.isConnected) _watcher.observe(_card);
    else _picked.delete(_card);
  });
  _flush();
};

const _track = ({ _element }, { token, ref, articles }) => {
  const _cards = _cardsOf(_element);
  _cards.map((_card) => _picked.delete(_card));
  if (!token) return;
  _pageToken = token;
  _report({ type: "page", token });
  articles.map(({ id }, index) => {
    const _card = _cards.find((_card) => _idOf(_card) == id);
    if (_card)
      _picked.set(_card, { event: { token, article: id }, ref: ref && `${ref}.${index + 1}` });
  });
};

const _page = (_link) => `${_link.href}`.split("#")[0];

_on("click auxclick", ({ target, button }) => {
  const _link = target.closest?.("a[href]");
  if (!_link || button > 1 || !_counting()) return;
  const _card = _link.closest(_CARD);
  // Bylines and section labels lead elsewhere. If the headline is no link, any link will do.
  const _toArticle = _card && _link.pathname == (_headline(_card).closest("a") || _link).pathname;
  const _pick = _toArticle && _picked.get(_card);
  const _ours = `.${_link.hostname}`.endsWith(`.${location.hostname.replace(/^www\./, "")}`);
  _flush();
  if (_pick) {
    _send([{ type: "click", ..._pick.event }]);
    _lastClick = { ref: _pick.ref, page: _page(_link) };
    if (_pick.ref && _ours && !_link.hash) {
      // Only for this navigation, so that a copied link stays clean.
      const href = _link.getAttribute("href");
      _link.hash = "abovefold=" + _pick.ref;
      setTimeout(() => _link.setAttribute("href", href));
    }
  } else if (
    _pageToken &&
    (_toArticle ||
      (!_card &&
        _page(_link) != _page(location) &&
        (_options.links
          ? _link.matches(_options.links)
          : _ours && !_link.closest("nav,footer,body>header"))))
  ) {
    _send([
      { type: "outside", token: _pageToken, article: _toArticle ? _idOf(_card) : _link.pathname },
    ]);
  }
});
