// Filling a publisher's template from a story's own card, if it has one, and from the catalogue.

const marked = (root, name) => (root ? findDeep(root, `[${PREFIX}${name}]`) : []);

// As the editors wrote it on this page, which may be shorter than the catalogue's.
const cardText = (card, name) => marked(card, name).map(textOf)[0];

const fillText = (element, text) => {
  if (text == null || text === "") return element.remove();
  // Children without text are icons.
  element.replaceChildren(...[...element.children].filter((child) => !textOf(child)), `${text}`);
};

const fillTime = (element, article, card) => {
  const own = card && (marked(card, "time")[0] || findDeep(card, "time")[0]);
  const moment = article.published_at;
  const format = { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
  const local = (language) => new Date(moment).toLocaleString(language, format);
  const language = /^[a-z]{2,3}(-[a-z]{2}\b)?/i.exec(document.documentElement.lang)?.[0];
  fillText(element, own ? textOf(own) : moment && local(language));
  const datetime = own?.getAttribute("datetime") || moment;
  if (datetime && element.localName == "time") element.dateTime = datetime;
};

// The catalogue's comes first: a list's thumbnail is too small for a lead.
const fillPicture = (image, article, card) => {
  const own = card && findPicture(card);
  const ownValue = (name) => own && (own.getAttribute(`data-${name}`) || own.getAttribute(name));
  const [source, srcset] = article.image_url
    ? [article.image_url, article.image_srcset]
    : [ownValue("src"), ownValue("srcset")];
  if (!source) return image.hasAttribute("src") || image.remove();
  dropSources(image);
  if (srcset) image.srcset = srcset;
  else image.removeAttribute("srcset");
  image.src = source;
};

const build = (template, article, card) => {
  const built = document.importNode(template.content.firstElementChild, true);
  const headline = card && findHeadline(card, article.title, article.url);
  const url = (card && (linkOf(card, article.url) || findDeep(card, LINK)[0])?.href) || article.url;
  const heading = headingOf(built);
  const title = marked(built, "title")[0] || longest(findAll(heading, "a")) || heading;
  const texts = {
    teaser: article.teaser,
    kicker: article.kicker,
    section: article.section,
    byline: article.authors?.join(", "),
  };
  built.setAttribute(PREFIX + "article", article.id);
  for (const link of findDeep(built, "a:not([href]),a[href=''],a[href='#']")) link.href = url;
  for (const name in texts)
    for (const element of marked(built, name))
      fillText(element, cardText(card, name) || texts[name]);
  for (const element of marked(built, "field")) {
    const name = attribute(element, "field");
    fillText(element, cardText(card, `field="${CSS.escape(name)}"`) || article.fields?.[name]);
  }
  for (const element of marked(built, "time")) fillTime(element, article, card);
  const [picture, ...others] = [
    ...new Set([...findAll(built, "img:not([src])"), ...findAll(built, "img")]),
  ];
  if (picture) fillPicture(picture, article, card);
  others.map((image) => image.hasAttribute("src") || fillPicture(image, article, card));
  title.setAttribute(PREFIX + "title", "");
  fillText(
    title,
    headline ? wordsOf(headline[0].nodes) : article.title || (card && textOf(headingOf(card))),
  );
  return built;
};

const positionsOf = (template) => (attribute(template, "position") || "rest").split(/[\s,]+/);
const templateAt = (templates, index) =>
  [`${index + 1}`, "rest"].flatMap((wanted) =>
    templates.filter((template) => positionsOf(template).includes(wanted)),
  )[0];

// The cards' shapes, where templates free some of them. False for a slot that is filled from the pool.
export const marks = (templates, cards, shapes, cachedOrder) => {
  const fromPool = templates.some((template) => !attribute(template, "position"));
  if (fromPool && !cachedOrder && !shapes.includes("-")) return false;
  const needsPicture = templates.some(({ content }) => findOne(content, "img:not([src])"));
  const free = (card, shape) => (needsPicture && !findPicture(card) ? shape.toUpperCase() : "*");
  return shapes
    .map((shape, index) =>
      shape != "-" && templateAt(templates, index) ? free(cards[index], shape) : shape,
    )
    .join("");
};

// `order`, with a new card wherever a story's own has another shape than its place.
export const fill = (templates, cards, shapes, { articles, rest = [], layout }, order) => {
  const buildAt = (index, id, card) =>
    build(
      templateAt(templates, index),
      [...articles, ...rest].find((one) => one.id == id),
      card,
    );
  if (layout)
    return order.map((card, index) =>
      card && shapes[cards.indexOf(card)] != shapes[index]
        ? buildAt(index, idOf(card), card)
        : card,
    );
  if (!articles.length) return order;
  const built = articles.map(({ id }, index) => buildAt(index, id));
  (cards[cards.length - 1] || templates[0]).after(...built.splice(cards.length));
  return built;
};
