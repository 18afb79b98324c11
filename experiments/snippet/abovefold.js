// Abovefold's page script. docs/integration.md is its manual.
// It must stay within 4 KB gzipped, so names that start with an underscore are shortened when it
// is served (see minify.py). Such a name is never seen by the page, the service or the browser.
(() => {
  const _script = document.currentScript;
  const _waiting = window.abovefold || []; // calls made before we loaded
  if (_waiting.log) return; // included twice

  const _options = _script.dataset;
  const _base = _options.api || _script.src.replace(/\/[^/]*$/, "");
  const _timeout = +_options.timeout || 300;
  const _PREFIX = "data-abovefold-";
  const _CARD = `[${_PREFIX}article]`;
  const _SLOT = `[${_PREFIX}slot]`;
  const _READER = "abovefold-reader";

  const _log = []; // read by the debug panel
  const _queue = [];
  const _picked = new Map(); // card -> its pick
  const _settled = new WeakMap(); // slot element -> what it held when we left it
  let _slots = [];
  let _pageToken;
  let _personal; // this page's tokens name a reader
  let _reading; // the article being read
  let _lastClick; // for routers that ignore the link's fragment
  let _lastActive;
  let _started;
  let _back = performance.getEntriesByType("navigation")[0]?.type == "back_forward";

  const _now = () => performance.now();
  const _all = (root, _selector) => [...root.querySelectorAll(_selector)];
  const _one = (root, _selector) => root.querySelector(_selector);
  const _attribute = (_element, name) => _element?.getAttribute(_PREFIX + name);
  const _idOf = (_card) => _attribute(_card, "article");
  const _textLength = (_element) => _element.textContent.trim().length;
  const _shown = () => !document.hidden && !document.prerendering;
  const _on = (types, listener) =>
    types
      .split(" ")
      .map((type) => addEventListener(type, listener, { capture: true, passive: true }));
  // Storage and history throw in some private modes and sandboxes.
  const _attempt = (action) => {
    try {
      return action();
    } catch (error) {
      _log.push({ error });
    }
  };
  const _reader = () => !navigator.globalPrivacyControl && _attempt(() => localStorage[_READER]);

  // ---- Talking to the service

  const _address = (path) => `${_base}/api/v1/${path}?key=${_options.key}`;
  // Never rejects: a failure is a reply with an `error`.
  const _call = (path, query, init) =>
    fetch(_address(path) + query, { credentials: "omit", ...init })
      .then((response) => response.json())
      .catch((error) => ({ error }))
      .then((reply) => (_log.push({ path, reply, init }), reply));
  const _parameter = (name, value) => (value ? `&${name}=${encodeURIComponent(value)}` : "");

  // Not for staff, nor once consent is withdrawn, here or in another tab.
  const _counting = () =>
    _options.staff == null &&
    !_attempt(() => localStorage["abovefold-staff"]) &&
    (!_personal || _reader());

  // A string body goes as text/plain, which needs no preflight. Keepalive requests share 64 KiB,
  // so large batches of views leave that room to clicks. The service ignores a repeat.
  const _send = (events, _again) => {
    const body = JSON.stringify({ events });
    if (!_counting()) return;
    if (!("keepalive" in Request.prototype)) return navigator.sendBeacon(_address("events"), body);
    _call("events", "", { method: "POST", body, keepalive: body.length < 16000 }).then((reply) => {
      // A fallback has no token to tell a repeat by.
      if (!reply.rejected && !_again && !events[0].cause) setTimeout(_send, 2000, events, true);
    });
  };
  const _flush = () => {
    while (_shown() && _queue.length) _send(_queue.splice(0, 20));
  };
  const _report = (event) => {
    _queue.push(event);
    setTimeout(_flush);
  };

  // ---- Cards

  const _cardsOf = (_element) =>
    _all(_element, _CARD).filter(
      (_card) => _card.parentNode.closest(_CARD + "," + _SLOT) == _element,
    );
  const _contents = (_element) => _attribute(_element, "token") + _cardsOf(_element).map(_idOf);
  const _longestLink = (root) => _all(root, "a").sort((a, b) => _textLength(b) - _textLength(a))[0];
  const _headline = (_card) => {
    const _element = _one(_card, `[${_PREFIX}title]`) || _one(_card, "h1,h2,h3,h4,h5,h6") || _card;
    return _longestLink(_element) || _element;
  };
  const _mainLink = (_card) => _headline(_card).closest("a") || _longestLink(_card);

  const _write = (_card, article, _withImage) => {
    const _element = _headline(_card);
    const _image = _one(_card, "img");
    _element.replaceChildren(
      ...[..._element.children].filter((child) => !_textLength(child)),
      article.title,
    );
    if (_image && _withImage) {
      _all(_card, "picture source").map((_source) => _source.remove());
      _image.removeAttribute("srcset");
      _image.src = article.image_url;
    }
  };

  const _build = (_template, article) => {
    const _card = document.importNode(_template.content.firstElementChild, true);
    _card.setAttribute(_PREFIX + "article", article.id);
    for (const _element of [_card, ..._all(_card, "*")]) {
      if (_element.matches("a:not([href]),a[href=''],a[href='#']")) _element.href = article.url;
      if (_element.matches("img:not([src])") && !article.image_url) _element.remove();
      if (_attribute(_element, "section") != null) _element.textContent = article.section;
    }
    _write(_card, article, article.image_url);
    return _card;
  };

  // Cards trade places; headings and advertisements between them stay where they are.
  const _arrange = ({ _element, _template }, { articles, withdrawn = [] }, observe) => {
    const _cards = _cardsOf(_element);
    const { height } = getComputedStyle(_element);
    const _before = _element.offsetHeight;
    let _order = _cards.filter((_card) => !withdrawn.includes(_idOf(_card)));
    if (!observe && articles.length) {
      const _front = articles.flatMap((article) => {
        if (_template) return _build(_template, article);
        const _card = _order.find((_card) => _idOf(_card) == article.id);
        if (_card && article.variant != null) _write(_card, article, article.variant_image);
        return _card || [];
      });
      _order = _template ? _front : [...new Set([..._front, ..._order])];
    }
    if (_order.length != _cards.length || _order.some((_card, index) => _card != _cards[index])) {
      const _places = _cards.map((_card) => {
        const _place = new Text();
        _card.replaceWith(_place);
        return _place;
      });
      (_places[_places.length - 1] || _template).after(..._order.slice(_places.length));
      _places.map((_place, index) => _place.replaceWith(_order[index] || ""));
    }
    if (_element.offsetHeight < _before && _onScreen(_element)) _element.style.minHeight = height;
  };

  const _onScreen = (_element) => {
    const { top, bottom } = _element.getBoundingClientRect();
    return _shown() && bottom > 0 && top < innerHeight;
  };

  // A takedown also reaches a page that it is too late to rearrange, without moving anything.
  const _takeDown = (_group, reply) =>
    _group.map(({ _element, name }) =>
      _cardsOf(_element).map((_card) => {
        if (reply.slots?.[name]?.withdrawn?.includes(_idOf(_card))) {
          _card.style.visibility = "hidden";
          _picked.delete(_card);
        }
      }),
    );

  // ---- Views and clicks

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

  const _page = (_link) => _link?.href.split("#")[0];

  _on("click auxclick", ({ target, button }) => {
    const _link = target.closest?.("a[href]");
    if (!_link || button > 1 || !_counting()) return;
    const _card = _link.closest(_CARD);
    const _toArticle = _card && _page(_link) == _page(_mainLink(_card));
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

  // ---- Reading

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

  // ---- One page view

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
    _beginReading();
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
        const abovefold = { time: Date.now(), page: _reading.page, ...reply, slots };
        _attempt(() => history.replaceState({ ...state, abovefold }, ""));
      }
    };
    if (_saved?.page == _reading.page && _saved.time > Date.now() - 1800000) {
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

  // ---- What the page can call

  const _api = (window.abovefold = {
    log: _log,
    script: _script,
    refresh: _refresh,
    reader: () => _reader() || null,
    consent(given, id) {
      _attempt(() => {
        if (given === true && !navigator.globalPrivacyControl) {
          localStorage[_READER] =
            id || _reader() || crypto.getRandomValues(new Uint32Array(4)).join("-");
        } else delete localStorage[_READER];
      });
      if (_started) _askVisit();
    },
    staff: () => (_options.staff = ""),
    debug: () => import(`${_base}/abovefold-debug.js`),
    push: ([name, ...values]) => _api[name](...values),
  });

  const _ready = () => _started || document.readyState == "loading" || _refresh();
  _beginReading();
  _personal = _reader();
  Array.from(
    _waiting,
    (_command) => _command[0] == "refresh" || _attempt(() => _api.push(_command)),
  );
  if (location.hash == "#abovefold-debug") _api.debug();
  _on("readystatechange", _ready);
  _ready();
})();
