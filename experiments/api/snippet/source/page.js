// One page view: ask once, arrange once, or fall back.

const fetchPicks = (group, onlyCheck) =>
  callService(
    "picks",
    [...new Map(group.map((slot) => [slot.name, slot])).values()]
      .map(({ element, name, template }) => {
        const ids = cardsOf(element)
          .slice(0, 200)
          .map((card) => encodeURIComponent(idOf(card)) + ",");
        const kind = template && !onlyCheck ? "fallback" : "candidates";
        return `${parameter("slot", name)}&${kind}.${encodeURIComponent(name)}=${ids.join("")}`;
      })
      .join("") + (onlyCheck ? "&check=1" : readerParameters()),
  );
const checkTakedowns = () =>
  pageSlots.length && fetchPicks(pageSlots, true).then((reply) => takeDown(pageSlots, reply));

const markSettled = ({ element }, state) => {
  element.setAttribute(PREFIX + "state", state);
  settledContents.set(element, contentsOf(element));
};

const refresh = () => {
  // The first time, slots have been in sight since the first paint; later, since this call.
  const calledAt = started && now();
  if (started) beginReading();
  const saved = wentBack && history.state?.abovefold;
  started = true;
  wentBack = false;
  fetchVisit();
  pageSlots = findAll(document, SLOT)
    .map((element) => ({
      element,
      name: attribute(element, "slot"),
      template: findOne(element, ":scope>template"),
    }))
    .filter(({ element, template }) => template || findOne(element, CARD))
    .slice(0, 20);
  const group = pageSlots.filter((slot) => {
    const { element } = slot;
    const token = attribute(element, "token");
    if (settledContents.get(element) == contentsOf(element)) return false;
    settledContents.set(element, contentsOf(element));
    if (token == null) return true;
    const articles = cardsOf(element)
      .slice(0, attribute(element, "picks") || 200)
      .map((card) => ({ id: idOf(card) }));
    track(slot, { token, ref: attribute(element, "ref"), articles });
    markSettled(slot, "served");
  });
  observeCards();
  if (!group.length) return;

  let finished;
  // Nothing that decides on a fallback looks at the bucket, so all buckets lose the same pages.
  const finish = (reply, cause) => {
    if (finished) return;
    finished = true;
    tokensNameReader = reply.personal;
    for (const slot of group) {
      const pick = reply.slots?.[slot.name];
      if (cause) enqueue({ type: "fallback", slot: slot.name, cause });
      if (pick) attempt(() => arrange(slot, pick, reply.observe));
      track(slot, pick || {});
      markSettled(slot, cause || (pick ? "picked" : "unchanged"));
    }
    observeCards();
    // Kept with this history entry, so that Back finds the same order and the same tokens.
    const state = history.state ?? {};
    if (state.constructor == Object) {
      const slots = { ...(calledAt && state.abovefold?.slots), ...reply.slots };
      const abovefold = { time: Date.now(), page: withoutHash(location), ...reply, slots };
      attempt(() => history.replaceState({ ...state, abovefold }, ""));
    }
  };
  if (saved?.page == withoutHash(location) && saved.time > Date.now() - 1800000) {
    finish(saved);
    return checkTakedowns();
  }

  const hasReader = !!readerId();
  setTimeout(finish, timeoutMs, {}, "timeout");
  fetchPicks(group).then((reply) => {
    const msInSight = now() - (calledAt || performance.getEntriesByType("paint")[0]?.startTime);
    const late = group.some(
      ({ element }) =>
        element.contains(document.activeElement) ||
        (msInSight > timeoutMs + 700 && onScreen(element)),
    );
    if (!reply.slots) finish({}, "error");
    else if (late) finish({}, "late");
    else finish({ ...reply, personal: hasReader });
    takeDown(group, reply);
  });
};

listen("visibilitychange prerenderingchange", () => {
  noteActivity();
  observeCards();
  if (!isVisible()) reportRead();
});
listen("pagehide", reportRead);
listen("pageshow", ({ persisted }) => persisted && checkTakedowns());
