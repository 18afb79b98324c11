// The debug panel, a script of its own. The snippet loads it for a page opened with
// #abovefold-debug. It styles itself through the DOM, which a strict CSP allows.

const { log, options, reader } = window.abovefold;
const STAFF = "abovefold-staff";
const STATES = {
  picked: "arranged from the picks",
  served: "arranged by your server",
  unchanged: "left as it was: there is no slot of this name",
  timeout: "left as it was: the answer took too long",
  late: "the cards that the reader had already seen stayed as they were",
  error: "left as it was: the request failed",
};
const IGNORED = {
  guessable: "The reader counts as anonymous: this id could be guessed, so it needs a signature",
  bad_signature: "The reader counts as anonymous: the id's signature is wrong or out of date",
};

const element = (tag, style, ...children) => {
  const made = document.createElement(tag);
  made.style.cssText = style;
  made.append(...children);
  return made;
};
const heading = (text) => element("div", "margin-top:10px;font-weight:700", text);
const line = (text) => element("div", "", text);
const warning = (text) => element("div", "color:#ffc46b", text);

const shapeLines = ({ shapes, articles }) => {
  const positions = (wanted) =>
    [...shapes].flatMap((shape, index) => (wanted(shape) ? index + 1 : []));
  const groups = [...new Set(shapes.slice(0, articles.length).replaceAll("-", ""))].map((shape) =>
    positions((other) => other == shape),
  );
  const held = groups.filter((group) => group.length == 1);
  if (new Set(shapes.replaceAll("-", "")).size < 2) return [];
  return [
    ...(held.length
      ? [warning(`Held, since no other card has its shape: position ${held.join(", ")}`)]
      : []),
    ...groups
      .filter((group) => group.length > 1)
      .map((group) => line(`Positions ${group.join(", ")} trade only with each other`)),
    line(
      'To free them, name the classes that stay with a position (data-abovefold-keep="lead"), or add ' +
        '<template data-abovefold-position="1"> and another for "rest". A template with a picture ' +
        "takes only stories that have one.",
    ),
  ];
};

const testLines = () => {
  const tests = log.flatMap(({ reply }) => reply?.tests?.articles || []);
  if (!tests.length) return [];
  return [
    heading("Headline tests"),
    ...tests.map(({ id, title, image_url }) =>
      log.some(({ unchanged }) => unchanged == id)
        ? warning(
            `${id}: left alone, since its headline or picture was not found for sure. Mark the headline with data-abovefold-title`,
          )
        : line(`${id}: ${title || image_url || "the original"}`),
    ),
  ];
};

const slotLines = (slot) => {
  const { abovefoldSlot: name, abovefoldState: state } = slot.dataset;
  const cards = slot.querySelectorAll("[data-abovefold-article]").length;
  const replies = log.filter(
    ({ reply, query }) => reply?.slots?.[name] && !query?.includes("&check="),
  );
  const reply = replies.pop()?.reply;
  const pick = reply?.slots[name];
  const lines = [heading(`Slot ${name}: ${cards} ${cards == 1 ? "card" : "cards"}`)];
  const fine = state == "picked" || state == "served";
  lines.push(
    (fine ? line : warning)(
      STATES[state] || "waiting for the page's refresh call, or it has no cards and no template",
    ),
  );
  if (!pick) return lines;
  if (reply.observe)
    lines.push(
      warning(
        "Only observed: the editors' order is counted, and only withdrawn or embargoed cards go",
      ),
    );
  lines.push(line(`Bucket: ${pick.bucket}`));
  lines.push(
    ...pick.articles.map(({ id, reason }, index) => line(`${index + 1}. ${id} (${reason})`)),
  );
  if (pick.shapes) lines.push(...shapeLines(pick));
  if (pick.unknown?.length) lines.push(warning(`Not in the catalogue: ${pick.unknown.join(", ")}`));
  if (pick.withdrawn?.length) lines.push(warning(`Not to be shown: ${pick.withdrawn.join(", ")}`));
  return lines;
};

const eventLines = () => {
  const sent = {};
  const refused = {};
  let accepted = 0;
  for (const { reply, init } of log.filter(({ path }) => path == "events")) {
    for (const { type } of JSON.parse(init.body).events) sent[type] = (sent[type] || 0) + 1;
    accepted += reply.accepted || 0;
    for (const [reason, count] of Object.entries(reply.rejected || {})) {
      if (count) refused[reason] = (refused[reason] || 0) + count;
    }
  }
  const listed = (counts) =>
    Object.entries(counts)
      .map(([name, count]) => `${name} ${count}`)
      .join(", ");
  return [
    heading("Events"),
    line(`Sent: ${listed(sent) || "none"}`),
    line(`Accepted: ${accepted}`),
    listed(refused) ? warning(`Refused: ${listed(refused)}`) : line("Refused: none"),
  ];
};

const problem = ({ path, reply, error }) => {
  if (error) return String(error);
  if (!reply) return;
  if (reply.error instanceof Error) {
    return `No answer to ${path}: the service is down or blocked, or does not allow ${location.origin}`;
  }
  if (reply.key) return `The tag's key was refused. ${reply.key}`;
  if (reply.reader_ignored) return IGNORED[reply.reader_ignored];
  if (!reply.slots && !reply.rejected && !("token" in reply))
    return `${path}: ${JSON.stringify(reply)}`;
};

const isStaff = () => {
  try {
    return "staff" in options || STAFF in localStorage;
  } catch {
    return false;
  }
};

const report = element("div", "");
const staff = element("input", "margin:0 6px 0 0");
staff.type = "checkbox";
staff.checked = isStaff();
staff.disabled = "staff" in options;
staff.onchange = () =>
  staff.checked ? localStorage.setItem(STAFF, "1") : localStorage.removeItem(STAFF);
const close = element("button", "float:right;font:inherit;cursor:pointer", "Close");
const panel = element(
  "aside",
  "all:initial;position:fixed;z-index:2147483647;right:12px;bottom:12px;width:min(380px,100vw - 52px);" +
    "max-height:70vh;overflow:auto;overflow-wrap:anywhere;padding:14px;border-radius:8px;" +
    "background:#16202b;color:#f2f5f8;font:13px/1.5 system-ui,sans-serif;box-shadow:0 4px 24px #0006",
);
panel.id = "abovefold-panel";
// The shadow root keeps the page's styles out.
panel
  .attachShadow({ mode: "open" })
  .append(
    close,
    element("strong", "font-size:15px", "Abovefold"),
    report,
    element(
      "label",
      "display:block;margin-top:10px",
      staff,
      "I am staff: never count this browser",
    ),
  );

const draw = () => {
  if (!panel.isConnected) document.body?.append(panel);
  const slots = [...document.querySelectorAll("[data-abovefold-slot]")];
  const problems = [...new Set(log.map(problem))].filter(Boolean);
  const fresh = element(
    "div",
    "",
    line(`Reader: ${reader() || "anonymous"}${isStaff() ? " (staff, not counted)" : ""}`),
    ...(slots.length
      ? slots.flatMap(slotLines)
      : [warning("No element has data-abovefold-slot, or matches a slot's selectors")]),
    ...testLines(),
    ...eventLines(),
    ...(problems.length ? [heading("Problems"), ...problems.map(warning)] : []),
  );
  // Redrawing an unchanged report would clear the text that someone is selecting.
  if (fresh.textContent != report.textContent) report.replaceChildren(fresh);
};
let timer;
close.onclick = () => {
  clearInterval(timer);
  panel.remove();
};
// A browser runs a module only once, so later calls come straight here.
window.abovefold.debug = () => {
  clearInterval(timer);
  timer = setInterval(draw, 250);
  draw();
};
window.abovefold.debug();
