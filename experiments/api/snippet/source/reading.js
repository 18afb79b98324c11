// Engaged time on a page. article.js reports it.

let reading; // the page being read
let lastActive;
let reporter; // article.js, once a page has needed it

const reportRead = () => reporter?.reportRead(reading, send, readerId());

const reportVisit = () => {
  const current = reading;
  const [id, url] = articleOnPage();
  if (id || url || current.refs)
    load("article").then((module) => {
      reporter = module;
      const calls = { enqueue, callService, reader: readerParameters() };
      module?.reportVisit(current, id, url, options, calls);
    });
};

const beginReading = () => {
  const refs = attempt(arrivalRef);
  if (reading?.page == here()) return (reading.refs ||= refs);
  const from = reading?.page || document.referrer;
  reportRead();
  lastClick = pageToken = null;
  reading = { refs, from, source: sourceOf(from), page: here() };
  noteActivity();
};

// A second is engaged if the tab is visible and the reader was active in the ten before it.
const noteActivity = () => {
  lastActive = now();
  if (isVisible()) reading.seconds ||= 0;
};
setInterval(() => {
  if (isVisible() && now() - lastActive < 10500) {
    reading.seconds = (reading.seconds || 0) + 1;
    // Phones kill tabs without warning, so report along the way too.
    if (reading.seconds == 5 || reading.seconds % 15 == 0) reportRead();
  }
}, 1000);
listen("scroll keydown pointerdown pointermove", noteActivity);
// A prerendered page learns only now where its reader came from.
listen("prerenderingchange", () => {
  beginReading();
  reportVisit();
});
