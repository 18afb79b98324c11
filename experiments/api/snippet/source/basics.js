// Options, state and small helpers. The files of this folder share one scope: see ../views.py.

const script = document.currentScript;
const earlyCalls = window.abovefold || []; // calls made before we loaded
if (earlyCalls.log) return; // included twice

const options = script.dataset;
const baseUrl = options.api || script.src.replace(/\/[^/]*$/, "");
const timeoutMs = +options.timeout || 300;
const PREFIX = "data-abovefold-";
const CARD = `[${PREFIX}article]`;
const SLOT = `[${PREFIX}slot]`;
const READER_KEY = "abovefold-reader";
const SIGNATURE_KEY = "abovefold-signature";

const log = []; // read by the debug panel
const queue = [];
const picksByCard = new Map(); // card -> its pick
const settledContents = new WeakMap(); // slot element -> what it held when we left it
let pageSlots = [];
let pageToken;
let tokensNameReader; // this page's tokens name a reader
let reading; // the article being read
let lastClick; // for routers that ignore the link's fragment
let lastActive;
let started;
let wentBack = performance.getEntriesByType("navigation")[0]?.type == "back_forward";

const now = () => performance.now();
const findAll = (root, selector) => [...root.querySelectorAll(selector)];
const findOne = (root, selector) => root.querySelector(selector);
const attribute = (element, name) => element?.getAttribute(PREFIX + name);
const idOf = (card) => attribute(card, "article").trim();
const textLength = (element) => element.textContent.trim().length;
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
const readerId = () => !navigator.globalPrivacyControl && attempt(() => localStorage[READER_KEY]);
