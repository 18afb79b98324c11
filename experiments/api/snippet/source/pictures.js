// Finding a card's picture, and changing it in a way that lazy loaders leave alone.

const SOURCE_ATTRIBUTE = /^(srcset|data-(.*src(set)?|original(-set)?|lazy))$/;
const AVATAR = 48; // pixels

// The widest, so that it is not an author's portrait or an icon. One that has not loaded has no width.
const findPicture = (card) => {
  const images = findDeep(card, "img").filter((image) => (image.closest(CARD) || card) == card);
  const shown = images.filter((image) => hasBox(image) || !hasBox(card));
  const widest = largest(shown, (image) => image.width);
  const pending = shown.filter(
    (image) => !image.naturalWidth || image.currentSrc.startsWith("data:"),
  );
  return widest?.width > AVATAR ? widest : pending.length == 1 && pending[0];
};

// A browser would prefer these to the image's own address.
const dropSources = (image) =>
  image.parentNode.localName == "picture" &&
  findAll(image.parentNode, "source").map((source) => source.remove());

const writePicture = (image, url) => {
  const { offsetWidth: width, offsetHeight: height } = image;
  const write = () => {
    // A loader copies from these whenever it gets to the picture.
    for (const { name, value } of [...image.attributes]) {
      if (!SOURCE_ATTRIBUTE.test(name)) continue;
      if (name.endsWith("set")) image.removeAttribute(name);
      else if (value != url) image.setAttribute(name, url);
    }
    if (image.getAttribute("src") != url) image.src = url;
    observer.takeRecords();
  };
  // Others have noted the address already. If one keeps putting it back, nothing is credited.
  let rounds = 10;
  const observer = new MutationObserver(
    (changes) =>
      changes.some(({ attributeName }) => /src/.test(attributeName)) && rounds-- > 0 && write(),
  );
  observer.observe(image, { attributes: true });
  dropSources(image);
  // The new picture takes the old one's box, whatever its own size.
  const reserved = image.naturalWidth > 1 || image.hasAttribute("height");
  if (reserved && width > AVATAR && height) {
    Object.assign(image.style, { aspectRatio: `${width}/${height}`, objectFit: "cover" });
    const keepWidth = () => image.offsetWidth == width || (image.style.width = `${width}px`);
    image.addEventListener("load", keepWidth, { once: true });
  }
  write();
};
