// One page view: ask once, arrange once, or fall back.

const _askPicks = (_group, _offerShown) =>
  _call(
    "picks",
    [...new Map(_group.map((slot) => [slot.name, slot])).values()]
      .map(({ _element, name, _template }) => {
        const ids = _cardsOf(_element)
          .slice(0, 200)
          .map((_card) => encodeURIComponent(_idOf(_card)) + ",");
        const _offer = ids.length && (_offerShown || !_template);
        return (
          _parameter("slot", name) +
          (_offer ? `&candidates.${encodeURIComponent(name)}=${ids.join("")}` : "")
        );
      })
      .join("") + _parameter("reader", _reader()),
  );
const _recheck = () =>
  _slots.length && _askPicks(_slots, true).then((reply) => _takeDown(_slots, reply));

const _settle = ({ _element }, state) => {
  _element.setAttribute(_PREFIX + "state", state);
  _settled.set(_element, _contents(_element));
};

const _refresh = () => {
  // The first time, slots have been in sight since the first paint; later, since this call.
  const _called = _started && _now();
  if (_started) _beginReading();
  const _saved = _back && history.state?.abovefold;
  _started = true;
  _back = false;
  _askVisit();
  _slots = _all(document, _SLOT)
    .map((_element) => ({
      _element,
      name: _attribute(_element, "slot"),
      _template: _one(_element, ":scope>template"),
    }))
    .filter(({ _element, _template }) => _template || _one(_element, _CARD))
    .slice(0, 20);
  const _group = _slots.filter((slot) => {
    const { _element } = slot;
    const token = _attribute(_element, "token");
    if (_settled.get(_element) == _contents(_element)) return false;
    _settled.set(_element, _contents(_element));
    if (token == null) return true;
    const articles = _cardsOf(_element)
      .slice(0, _attribute(_element, "picks") || 200)
      .map((_card) => ({ id: _idOf(_card) }));
    _track(slot, { token, ref: _attribute(_element, "ref"), articles });
    _settle(slot, "served");
  });
  _watch();
  if (!_group.length) return;

  let _finished;
  // Nothing that decides on a fallback looks at the bucket, so all buckets lose the same pages.
  const _finish = (reply, cause) => {
    if (_finished) return;
    _finished = true;
    _personal = reply.personal;
    for (const slot of _group) {
      const _pick = reply.slots?.[slot.name];
      if (cause) _report({ type: "fallback", slot: slot.name, cause });
      if (_pick) _attempt(() => _arrange(slot, _pick, reply.observe));
      _track(slot, _pick || {});
      _settle(slot, cause || (_pick ? "picked" : "unchanged"));
    }
    _watch();
    // Kept with this history entry, so that Back finds the same order and the same tokens.
    const state = history.state ?? {};
    if (state.constructor == Object) {
      const slots = { ...(_called && state.abovefold?.slots), ...reply.slots };
      const abovefold = { time: Date.now(), page: _page(location), ...reply, slots };
      _attempt(() => history.replaceState({ ...state, abovefold }, ""));
    }
  };
  if (_saved?.page == _page(location) && _saved.time > Date.now() - 1800000) {
    _finish(_saved);
    return _recheck();
  }

  const _named = !!_reader();
  setTimeout(_finish, _timeout, {}, "timeout");
  _askPicks(_group).then((reply) => {
    const _inSight = _now() - (_called || performance.getEntriesByType("paint")[0]?.startTime);
    const _late = _group.some(
      ({ _element }) =>
        _element.contains(document.activeElement) ||
        (_inSight > _timeout + 700 && _onScreen(_element)),
    );
    if (!reply.slots) _finish({}, "error");
    else if (_late) _finish({}, "late");
    else _finish({ ...reply, personal: _named });
    _takeDown(_group, reply);
  });
};

_on("visibilitychange prerenderingchange", () => {
  _wake();
  _watch();
  if (!_shown()) _reportRead();
});
_on("pagehide", _reportRead);
_on("pageshow", ({ persisted }) => persisted && _recheck());
