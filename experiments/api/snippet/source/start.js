// What the page can call, and the start.

const api = (window.abovefold = {
  log,
  script,
  refresh,
  reader: () => readerId() || null,
  consent(given, id) {
    attempt(() => {
      if (given === true && !navigator.globalPrivacyControl) {
        localStorage[READER_KEY] =
          id || readerId() || crypto.getRandomValues(new Uint32Array(4)).join("-");
      } else delete localStorage[READER_KEY];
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
