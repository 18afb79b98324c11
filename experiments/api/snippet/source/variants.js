// Showing a variant under test.

// Returns what must be seen for a view to count, or nothing if this card cannot show every variant.
export const swap = (card, { title, image_url, original_title, url, tested }) => {
  const headline = tested.includes("title") && findHeadline(card, original_title, url);
  const picture = tested.includes("image") && findPicture(card);
  if (tested.some((part) => !(part == "title" ? headline : picture))) return;
  if (title) writeHeadline(card, headline, title);
  if (image_url) writePicture(picture, image_url);
  const { element, nodes } = headline?.[0] || {};
  const words = headline && wordsOf(nodes);
  // The page's own scripts may undo either at any time.
  const hasHeadline = () =>
    element.isConnected &&
    wordsOf(textNodes(element).filter((node) => nodes.includes(node))) == words;
  const hasPicture = () =>
    picture.complete &&
    (!image_url || (picture.naturalWidth && picture.currentSrc == new URL(image_url).href));
  return {
    target: element || picture || card,
    isShown: () => (!headline || hasHeadline()) && (!picture || hasPicture()),
  };
};

// A card that cannot take every variant counts for none, the original included.
export const showVariants = (tests, cards, track, enqueue, log) =>
  tests.articles.forEach((article, index) => {
    for (const card of cards.filter((one) => idOf(one) == article.id)) {
      const shown = swap(card, article);
      if (shown) track(card, tests, article, index, shown);
      else {
        log.push({ unchanged: article.id });
        enqueue({ type: "unchanged", token: tests.token, article: article.id });
      }
    }
  });
