// Finding, filling and moving cards.

const cardsOf = (element) =>
  findAll(element, CARD).filter((card) => card.parentNode.closest(CARD + "," + SLOT) == element);
const contentsOf = (element) => attribute(element, "token") + cardsOf(element).map(idOf);
const longestLink = (root) => findAll(root, "a").sort((a, b) => textLength(b) - textLength(a))[0];
const headlineOf = (card) => {
  const element = findOne(card, `[${PREFIX}title]`) || findOne(card, "h1,h2,h3,h4,h5,h6") || card;
  return longestLink(element) || element;
};

const writeHeadline = (card, article, withImage) => {
  const element = headlineOf(card);
  const image = findOne(card, "img");
  element.replaceChildren(
    ...[...element.children].filter((child) => !textLength(child)),
    article.title,
  );
  if (image && withImage) {
    findAll(card, "picture source").map((source) => source.remove());
    image.removeAttribute("srcset");
    image.src = article.image_url;
  }
};

const buildCard = (template, article) => {
  const card = document.importNode(template.content.firstElementChild, true);
  card.setAttribute(PREFIX + "article", article.id);
  for (const element of [card, ...findAll(card, "*")]) {
    if (element.matches("a:not([href]),a[href=''],a[href='#']")) element.href = article.url;
    if (element.matches("img:not([src])") && !article.image_url) element.remove();
    if (attribute(element, "section") != null) element.textContent = article.section;
  }
  writeHeadline(card, article, article.image_url);
  return card;
};

// Cards trade places; headings and advertisements between them stay where they are.
const arrange = ({ element, template }, { articles, withdrawn = [] }, observe) => {
  const cards = cardsOf(element);
  const { height } = getComputedStyle(element);
  const heightBefore = element.offsetHeight;
  let order = cards.filter((card) => !withdrawn.includes(idOf(card)));
  if (!observe && articles.length) {
    const picked = articles.flatMap((article) => {
      if (template) return buildCard(template, article);
      const card = order.find((one) => idOf(one) == article.id);
      if (card && article.variant != null) writeHeadline(card, article, article.variant_image);
      return card || [];
    });
    order = template ? picked : [...new Set([...picked, ...order])];
  }
  if (order.length != cards.length || order.some((card, index) => card != cards[index])) {
    const places = cards.map((card) => {
      const place = new Text();
      card.replaceWith(place);
      return place;
    });
    (places[places.length - 1] || template).after(...order.slice(places.length));
    places.map((place, index) => place.replaceWith(order[index] || ""));
  }
  if (element.offsetHeight < heightBefore && onScreen(element)) element.style.minHeight = height;
};

const onScreen = (element) => {
  const { top, bottom } = element.getBoundingClientRect();
  return isVisible() && bottom > 0 && top < innerHeight;
};

// A takedown also reaches a page that it is too late to rearrange, without moving anything.
const takeDown = (group, reply) =>
  group.map(({ element, name }) =>
    cardsOf(element).map((card) => {
      if (reply.slots?.[name]?.withdrawn?.includes(idOf(card))) {
        card.style.visibility = "hidden";
        picksByCard.delete(card);
      }
    }),
  );
