// What a page view says of itself, without naming its reader.

const SEARCH = /google|bing\.|duckduckgo|yahoo|yandex|baidu|ecosia|naver/;
const SOCIAL = /facebook|instagram|\b(t\.co|x\.com)$|linkedin|reddit|bsky|threads|tiktok|youtube/;

const isOwn = ({ hostname }) =>
  `.${hostname}`.endsWith(`.${location.hostname.replace(/^www\./, "")}`);
const sourceOf = (referrer) => {
  if (!referrer) return "direct";
  const url = new URL(referrer);
  if (isOwn(url)) return "internal";
  return SEARCH.test(url.host) ? "search" : SOCIAL.test(url.host) ? "social" : "other";
};
const firstValue = (name) => attribute(findOne(document, `[${PREFIX}${name}]`), name);

// The article that the page shows, by id or else by address. Neither, if it is no article.
const articleOnPage = () => {
  const id = firstValue("read");
  const isArticle = id != null || findOne(document, "[property='og:type'][content=article]");
  return [id, !id && isArticle && (findOne(document, "[rel=canonical]")?.href || here())];
};

const contextParameters = () => {
  const [id, url] = articleOnPage();
  return (
    parameter("page", id) +
    parameter("page_url", url) +
    parameter("source", reading.source) +
    parameter("region", options.region) +
    parameter("section", firstValue("within")) +
    parameter("exclude", firstValue("exclude"))
  );
};
