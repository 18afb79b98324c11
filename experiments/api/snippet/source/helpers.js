// Small helpers, which the modules share.

const now = () => performance.now();
const withoutHash = (link) => `${link.href}`.split("#")[0];
const here = () => withoutHash(location);
const isVisible = () => !document.hidden && !document.prerendering;
const listen = (types, listener) =>
  types
    .split(" ")
    .map((type) => addEventListener(type, listener, { capture: true, passive: true }));
// Storage and history throw in some private modes and sandboxes.
const attempt = (action) => {
  try {
    return action();
  } catch (error) {
    log.push({ error });
  }
};
const parameter = (name, value) => (value ? `&${name}=${encodeURIComponent(value)}` : "");
