// What the page can call, and the start.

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
Array.from(_waiting, (_command) => _command[0] == "refresh" || _attempt(() => _api.push(_command)));
if (location.hash == "#abovefold-debug") _api.debug();
_on("readystatechange", _ready);
_ready();
