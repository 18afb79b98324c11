// Views and clicks.

const viewObserver = new IntersectionObserver(
  (entries) =>
    entries.map(({ target, intersectionRatio }) => {
      const pick = picksByCard.get(target);
      if (!pick || pick.seen) return;
      // Half of a card that is taller than the screen may never fit on it.
      if (isVisible() && intersectionRatio >= (target.offsetHeight > innerHeight ? 0.3 : 0.5)) {
        pick.timer ||= setTimeout(() => {
          pick.seen = picksByCard.get(target) == pick;
          if (pick.seen) enqueue({ type: "view", ...pick.event });
        }, 1000);
      } else pick.timer = clearTimeout(pick.timer);
    }),
  { threshold: [0.3, 0.5] },
);

// Observing afresh makes the observer report each card's present state.
const observeCards = () => {
  viewObserver.disconnect();
  picksByCard.forEach((pick, card) => {
    pick.timer = clearTimeout(pick.timer);
    if (card.isConnected) viewObserver.observe(card);
    else picksByCard.delete(card);
  });
  flush();
};

const track = ({ element }, { token, ref, articles }) => {
  const cards = cardsOf(element);
  cards.map((card) => picksByCard.delete(card));
  if (!token) return;
  pageToken = token;
  enqueue({ type: "page", token });
  articles.map(({ id }, index) => {
    const card = cards.find((one) => idOf(one) == id);
    if (card)
      picksByCard.set(card, { event: { token, article: id }, ref: ref && `${ref}.${index + 1}` });
  });
};

const withoutHash = (link) => `${link.href}`.split("#")[0];

listen("click auxclick", ({ target, button }) => {
  const link = target.closest?.("a[href]");
  if (!link || button > 1 || !mayCount()) return;
  const card = link.closest(CARD);
  // Bylines and section labels lead elsewhere. If the headline is no link, any link will do.
  const toArticle = card && link.pathname == (headlineOf(card).closest("a") || link).pathname;
  const pick = toArticle && picksByCard.get(card);
  const sameSite = `.${link.hostname}`.endsWith(`.${location.hostname.replace(/^www\./, "")}`);
  flush();
  if (pick) {
    send([{ type: "click", ...pick.event }]);
    lastClick = { ref: pick.ref, page: withoutHash(link) };
    if (pick.ref && sameSite && !link.hash) {
      // Only for this navigation, so that a copied link stays clean.
      const href = link.getAttribute("href");
      link.hash = "abovefold=" + pick.ref;
      setTimeout(() => link.setAttribute("href", href));
    }
  } else if (
    pageToken &&
    (toArticle ||
      (!card &&
        withoutHash(link) != withoutHash(location) &&
        (options.links
          ? link.matches(options.links)
          : sameSite && !link.closest("nav,footer,body>header"))))
  ) {
    send([{ type: "outside", token: pageToken, article: toArticle ? idOf(card) : link.pathname }]);
  }
});
