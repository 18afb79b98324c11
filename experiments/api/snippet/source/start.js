// What the page can call, and the start.

const api = (window.abovefold = {
  log,
  script,
  refresh,
  reader: () => readerId() || null,
  consent(given, id, signature) {
    attempt(() => {
      if (given === true && !navigator.globalPrivacyControl) {
        if (id && id != readerId()) delete localStorage[SIGNATURE_KEY];
        localStorage[READER_KEY] =
          id || readerId() || crypto.getRandomValues(new Uint32Array(4)).join("-");
        if (id && signature) localStorage[SIGNATURE_KEY] = signature;
      } else {
        delete localStorage[READER_KEY];
        delete localStorage[SIGNATURE_KEY];
      }
    });
    if (started) fetchVisit();
  },
  staff: () => (options.staff = ""),
  debug: () => import(`${baseUrl}/abovefold-debug.js`),
  push: ([name, ...values]) => api[name](...values),
});

const startWhenReady = () => started || document.readyState == "loading" || refresh();
beginReading();
tokensNameReader = readerId();
Array.from(earlyCalls, (command) => command[0] == "refresh" || attempt(() => api.push(command)));
if (location.hash == "#abovefold-debug") api.debug();
listen("readystatechange", startWhenReady);
startWhenReady();
