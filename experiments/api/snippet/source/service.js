// Talking to the service.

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
