// Options, state and small helpers. The files of this folder share one scope: see ../views.py.
// A name that starts with an underscore is shortened as it is served (../minify.py), so it must
// never be one that the page, the service or the browser sees.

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
const _idOf = (_card) => _attribute(_card, "article").trim();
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
