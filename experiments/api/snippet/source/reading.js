// Engaged time on an article page.

let reading; // the article being read
let lastActive;

const reportRead = () => {
  if (reading?.seconds == null) return;
  const { refs, visit, seconds } = reading;
  const sources = refs ? refs.split(",").map((ref) => ({ ref })) : [];
  if (visit && readerId()) sources.push(visit);
  if (sources.length) send(sources.map((source) => ({ type: "read", ...source, seconds })));
};

const fetchVisit = () => {
  const current = reading;
  const id = attribute(findOne(document, `[${PREFIX}read]`), "read");
  const url = findOne(document, "link[rel=canonical]")?.href || here();
  if (!current || current.asked || !readerId()) return;
  if (id == null && !findOne(document, "meta[property='og:type'][content=article]")) return;
  current.asked = callService(
    "visits",
    readerParameters() + parameter(id ? "article" : "url", id || url),
  ).then(({ token, article }) => (current.visit = token && { token, article }));
};

const beginReading = () => {
  const refs = attempt(arrivalRef);
  if (reading?.page == here()) return (reading.refs ||= refs);
  reportRead();
  lastClick = pageToken = null;
  reading = { refs, page: here() };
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
// A prerendered page learns only now where its reader came from.
listen("prerenderingchange", beginReading);
