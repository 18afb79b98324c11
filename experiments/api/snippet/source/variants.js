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
