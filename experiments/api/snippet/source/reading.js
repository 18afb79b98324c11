// Engaged time on an article page.

const _reportRead = () => {
  if (_reading?.seconds == null) return;
  const { ref, visit, seconds } = _reading;
  const events = [ref && { ref }, _reader() && visit].filter((_source) => _source);
  if (events.length) _send(events.map((_source) => ({ type: "read", ..._source, seconds })));
};

const _askVisit = () => {
  const _current = _reading;
  const id = _attribute(_one(document, `[${_PREFIX}read]`), "read");
  const url = _one(document, "link[rel=canonical]")?.href || _page(location);
  if (!_current || _current.asked || !_reader()) return;
  if (id == null && !_one(document, "meta[property='og:type'][content=article]")) return;
  _current.asked = _call(
    "visits",
    _parameter("reader", _reader()) + _parameter(id ? "article" : "url", id || url),
  ).then(({ token, article }) => (_current.visit = token && { token, article }));
};

const _beginReading = () => {
  let ref = /^#abovefold=(.+)/.exec(location.hash)?.[1];
  if (ref) _attempt(() => history.replaceState(history.state, "", _page(location)));
  if (_reading?.page == _page(location)) return;
  if (_lastClick?.page == _page(location)) ref = _lastClick.ref;
  if (_reading) _back = true; // an app's navigation: this history entry may hold its picks
  _reportRead();
  _lastClick = _pageToken = null;
  _reading = { ref, page: _page(location) };
  _wake();
};

// A second is engaged if the tab is visible and the reader stirred in the ten before it.
const _wake = () => {
  _lastActive = _now();
  if (_reading && _shown()) _reading.seconds ||= 0;
};
setInterval(() => {
  if (_reading && _shown() && _now() - _lastActive < 10500) {
    _reading.seconds = (_reading.seconds || 0) + 1;
    // Phones kill tabs without warning, so report along the way too.
    if (_reading.seconds == 5 || _reading.seconds % 15 == 0) _reportRead();
  }
}, 1000);
_on("scroll keydown pointerdown pointermove", _wake);
