// Engaged time on an article's page: the seconds in which the tab is visible and the reader was
// active in the ten before.

const IDLE_MS = 10500;
let timed; // the page being read
let lastActive;
let report = () => {};

const noteActivity = () => {
  lastActive = now();
  if (timed && isVisible()) timed.seconds ||= 0;
};

// It is called again when consent changes, or the page has more slots.
export const begin = (reading, id, url, options, send, enqueue, callService, reader) => {
  reportVisit(reading, id, url, options, { enqueue, callService, reader: reader() });
  if (reading == timed) return;
  timed = reading;
  lastActive = reading.time;
  report = () => timed && reportRead(timed, send, reader());
  // The reader has not waited for this part to load.
  if (isVisible())
    timed.seconds = Math.floor(Math.min(now() - lastActive, IDLE_MS) / 1000);
};

export const end = () => {
  report();
  timed = null;
};

setInterval(() => {
  if (timed && isVisible() && now() - lastActive < IDLE_MS) {
    timed.seconds = (timed.seconds || 0) + 1;
    // Phones kill tabs without warning, so report along the way too.
    if (timed.seconds == 5 || timed.seconds % 15 == 0) report();
  }
}, 1000);

listen("scroll keydown pointerdown pointermove prerenderingchange", noteActivity);
listen("visibilitychange", () => (isVisible() ? noteActivity() : report()));
listen("pagehide", () => report());
