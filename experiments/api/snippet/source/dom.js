// Reading the page. The files of a script share one scope: see ../build.py.

const PREFIX = "data-abovefold-";
const CARD = `[${PREFIX}article]`;
const SLOT = `[${PREFIX}slot]`;
const TITLE = `[${PREFIX}title]`;
const HEADINGS = "h1,h2,h3,h4,h5,h6";
const LINK = "a[href]";

const findAll = (root, selector) => [...root.querySelectorAll(selector)];
const findOne = (root, selector) => root.querySelector(selector);
// In an element, itself and its web components included.
const findDeep = (element, selector) => [
  ...(element.matches(selector) ? [element] : []),
  ...[...(element.shadowRoot?.children || []), ...element.children].flatMap((child) =>
    findDeep(child, selector),
  ),
];
const attribute = (element, name) => element?.getAttribute(PREFIX + name);
const idOf = (card) => attribute(card, "article").trim();
const textOf = (node) => node.textContent.trim();
const hasBox = (element) => element.getClientRects().length;
const largest = (items, measure) => [...items].sort((a, b) => measure(b) - measure(a))[0];
const longest = (nodes) => largest(nodes, (node) => textOf(node).length);

// Links to one article differ in their tracking parameters, but /?p=7 has nothing else to go by.
const targetOf = ({ pathname, search }) => (pathname == "/" ? search.split("&")[0] : pathname);
const headingOf = (card) =>
  [TITLE, ...HEADINGS.split(",")].flatMap((selector) => findDeep(card, selector))[0] || card;
// The card's link to its article, whose address the catalogue may know.
const linkOf = (card, url) =>
  findDeep(card, LINK).find((link) => url && targetOf(link) == targetOf(new URL(url))) ||
  headingOf(card).closest(LINK) ||
  longest(findDeep(headingOf(card), LINK));
