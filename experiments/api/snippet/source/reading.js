// Engaged time on an article page.

const reportRead = () => {
  if (reading?.seconds == null) return;
  const { ref, visit, seconds } = reading;
  const events = [ref && { ref }, readerId() && visit].filter((source) => source);
  if (events.length) send(events.map((source) => ({ type: "read", ...source, seconds })));
};

const fetchVisit = () => {
  const current = reading;
  const id = attribute(findOne(document, `[${PREFIX}read]`), "read");
  const url = findOne(document, "link[rel=canonical]")?.href || withoutHash(location);
  if (!current || current.asked || !readerId()) return;
  if (id == null && !findOne(document, "meta[property='og:type'][content=article]")) return;
  current.asked = callService(
    "visits",
    readerParameters() + parameter(id ? "article" : "url", id || url),
  ).then(({ token, article }) => (current.visit = token && { token, article }));
};

const beginReading = () => {
  let ref = /^#abovefold=(.+)/.exec(location.hash)?.[1];
  if (ref) attempt(() => history.replaceState(history.state, "", withoutHash(location)));
  if (reading?.page == withoutHash(location)) return;
  if (lastClick?.page == withoutHash(location)) ref = lastClick.ref;
  if (reading) wentBack = true; // an app's navigation: this history entry may hold its picks
  reportRead();
  lastClick = pageToken = null;
  reading = { ref, page: withoutHash(location) };
  noteActivity();
};

// A second is engaged if the tab is visible and the reader was active in the ten before it.
const noteActivity = () => {
  lastActive = now();
  if (reading && isVisible()) reading.seconds ||= 0;
};
setInterval(() => {
  if (reading && isVisible() && now() - lastActive < 10500) {
    reading.seconds = (reading.seconds || 0) + 1;
    // Phones kill tabs without warning, so report along the way too.
    if (reading.seconds == 5 || reading.seconds % 15 == 0) reportRead();
  }
}, 1000);
listen("scroll keydown pointerdown pointermove", noteActivity);
