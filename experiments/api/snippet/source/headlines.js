// Finding a card's headline, and changing its words and nothing else.

// Part of a headline, where a <span> or <b> would be a kicker.
const EMPHASIS = "em,i,q,cite,sup,sub,abbr,mark";
const BESIDE_HEADLINE = "time,figure,button,small";
const LABEL_CLASS =
  /kicker|label|overline|eyebrow|byline|author|date|categor|badge|flag|topic|tag\b/i;
const HEADLINE_CLASS = /title|headline|heading/i;

const textNodes = (node) =>
  [...(node.shadowRoot?.childNodes || []), ...node.childNodes].flatMap((child) => {
    if (child instanceof Text) return child;
    return child.matches?.("script,style,noscript,svg") ? [] : textNodes(child);
  });
const wordsOf = (nodes) =>
  nodes
    .map((node) => node.data)
    .join("")
    .replace(/\s+/g, " ")
    .trim();
// Pages curl quotes, break words and change case, where the catalogue does not.
const folded = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]/gu, "");
const parentOf = (node) => node.parentElement || node.parentNode.host;

// The card's texts, each with the element that holds it.
const runsOf = (card) => {
  const runs = new Map();
  for (const node of textNodes(card)) {
    let element = parentOf(node);
    while (element != card && element.matches(EMPHASIS) && !element.className)
      element = parentOf(element);
    runs.set(element, [...(runs.get(element) || []), node]);
  }
  return [...runs]
    .map(([element, nodes]) => ({ element, nodes, words: wordsOf(nodes) }))
    .filter(({ words }) => /\p{L}/u.test(words));
};

// Not a copy for screen readers or an overlay. In a card that is itself hidden, nobody can tell.
const isReadable = (card, element) => {
  const { width, height } = element.getBoundingClientRect();
  const { opacity, textIndent, fontSize } = getComputedStyle(element);
  const indented = Math.abs(parseFloat(textIndent)) > 99;
  return (
    !hasBox(card) || (width > 1 && height > 1 && +opacity && parseFloat(fontSize) && !indented)
  );
};

// Every element that holds exactly the title, even where that is split over several children.
const byTitle = (card, runs, title) => {
  const wanted = folded(title);
  const same = runs.filter(({ words }) => folded(words) == wanted);
  const element = findDeep(card, "*")
    .reverse()
    .find((one) => folded(wordsOf(textNodes(one))) == wanted);
  return same.length || !element ? same : [{ element, nodes: textNodes(element) }];
};

// The text in the largest type, if the markup agrees that it is the headline.
const byStructure = (card, runs, link, marked) => {
  const sizeOf = ({ element }) => parseFloat(getComputedStyle(element).fontSize);
  const hasClass = (pattern) => (run) => pattern.test(run.element.getAttribute("class"));
  const inHeading = ({ element }) => element.closest(HEADINGS);
  const isLinked = ({ element }) => link && targetOf(element.closest(LINK) || {}) == targetOf(link);
  const isAside = (run) =>
    hasClass(LABEL_CLASS)(run) || (run.element.closest(BESIDE_HEADLINE) && !inHeading(run));
  const elsewhere = (run) => !marked && link && run.element.closest(LINK) && !isLinked(run);
  const readable = runs.filter((run) => isReadable(card, run.element) && !elsewhere(run));
  const size = Math.max(...readable.map(sizeOf));
  let found = readable.filter((run) => sizeOf(run) == size);
  for (const test of [(run) => !isAside(run), isLinked, inHeading, hasClass(HEADLINE_CLASS)])
    if (found.some(test)) found = found.filter(test);
  const [first, second] = [...found].sort((a, b) => b.words.length - a.words.length);
  if (!first) return [];
  const isHeadline = (run) => inHeading(run) || hasClass(HEADLINE_CLASS)(run);
  const weight = (run) => !!isHeadline(run) + !!isLinked(run) - !!isAside(run);
  // Beside a label in one heading, the headline is by far the longer.
  const clear =
    !second ||
    found.every(({ words }) => words == first.words) ||
    ((marked || (inHeading(first) && inHeading(first) == inHeading(second))) &&
      first.words.length > 2 * second.words.length);
  // Large type may as well be a kicker's or a teaser's, where another text has more of the signs.
  const outdone = readable.some(
    (run) =>
      weight(run) > weight(first) ||
      (isLinked(run) && !isLinked(first) && run.words.length > 2 * first.words.length),
  );
  const sure = clear && (marked || (weight(first) > 0 && !isAside(first) && !outdone));
  return sure ? runs.filter(({ words }) => words == first.words) : [];
};

// The runs that hold the headline, the readable one first. None where that is unsure.
const findHeadline = (card, title, url) => {
  const mark = findDeep(card, TITLE)[0];
  // A card within this one is another story.
  const runs = runsOf(mark || card).filter(
    ({ element }) => (element.closest(CARD) || card) == card,
  );
  const readableFirst = (found) => {
    const shown = found.filter(({ element }) => isReadable(card, element));
    return shown.length ? [...new Set([...shown, ...found])] : null;
  };
  return (
    (folded(title) && readableFirst(byTitle(mark || card, runs, title))) ||
    readableFirst(byStructure(card, runs, linkOf(card, url), mark))
  );
};

// Only the text nodes' data changes, so icons stay and a framework finds its nodes.
const writeHeadline = (card, runs, title) => {
  const old = wordsOf(runs[0].nodes);
  for (const { element, nodes } of runs) {
    const worded = nodes.filter((node) => textOf(node));
    const main = longest(worded.filter((node) => parentOf(node) == element)) || worded[0];
    const [before, after] = [
      /^\s*/.exec(worded[0].data),
      /\s*$/.exec(worded[worded.length - 1].data),
    ];
    for (const node of worded) node.data = node == main ? before + title + after : "";
  }
  for (const name of ["aria-label", "title"])
    for (const element of findDeep(card, `[${name}]`))
      element.setAttribute(
        name,
        element.getAttribute(name).replace(old, () => title),
      );
};
