// Menus, dialogs and live parts.
(() => {
  const root = document.documentElement;
  const dialog = document.getElementById("dialog");
  const offline = document.getElementById("offline");
  const polls = (element) => element.getAttribute?.("hx-trigger")?.includes("every");
  let opener = null;
  let pressed = false;
  let outdated = false; // the dialog has changed what the page behind it shows

  const offer = document.querySelector("[data-browser-zone]");
  const zone = offer && Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zone && zone !== offer.dataset.browserZone) {
    Object.assign(offer, { value: zone, textContent: `No, use ${zone}`, hidden: false });
  }

  function closeMenus(except) {
    for (const menu of document.querySelectorAll(".dropdown[open]")) {
      if (!menu.contains(except)) menu.open = false;
    }
  }

  function switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    document.dispatchEvent(new Event("theme"));
    if (root.dataset.theme === system) localStorage.removeItem("theme");
    else localStorage.theme = root.dataset.theme;
  }

  document.addEventListener("click", (event) => {
    const hit = (selector) => event.target.closest(selector);
    closeMenus(event.target);
    if (hit("[data-theme-switch]")) switchTheme();
    if (hit("[data-close]")) dialog.close();
    const toggle = hit("[data-toggle]");
    if (toggle) toggle.setAttribute("aria-expanded", toggle.getAttribute("aria-expanded") !== "true");
    const link = hit("a[data-dialog]");
    if (link && !event.metaKey && !event.ctrlKey) {
      event.preventDefault();
      if (!dialog.open) opener = link.closest(".dropdown")?.firstElementChild.id || link.id;
      closeMenus(null);
      htmx.ajax("GET", link.href, { source: dialog, target: dialog });
    }
  });

  document.addEventListener("keydown", (event) => {
    const menu = event.key === "Escape" && document.querySelector(".dropdown[open]");
    if (menu) {
      menu.open = false;
      menu.firstElementChild.focus();
    }
  });

  document.addEventListener("change", (event) => {
    if (event.target.form?.matches("[data-submit-on-change]") && event.target.matches("select")) {
      event.target.form.requestSubmit();
    }
  });

  document.addEventListener("submit", (event) => {
    const question = event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });

  dialog.addEventListener("close", () => {
    dialog.replaceChildren();
    if (outdated) location.replace(location.pathname + location.search);
    if (opener) document.getElementById(opener)?.focus();
  });

  for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) {
    document.addEventListener(type, () => (pressed = type === "pointerdown"));
  }

  // A live part stands still while someone is using it, and in a hidden tab.
  function busy(part) {
    const focused = document.activeElement;
    const held = part.contains(focused) && focused.matches(":focus-visible");
    return pressed || part.querySelector(".dropdown[open]") || (held && (!focused.id || focused.matches("input, select, textarea")));
  }

  document.addEventListener("htmx:beforeRequest", (event) => {
    if (polls(event.detail.elt) && (document.hidden || busy(event.detail.elt))) event.preventDefault();
  });

  document.addEventListener("htmx:beforeSwap", (event) => {
    const source = event.detail.requestConfig.elt;
    if (polls(source) && busy(source)) event.detail.shouldSwap = false;
  });

  document.addEventListener("htmx:afterRequest", (event) => {
    const status = event.detail.xhr.status;
    const source = event.detail.requestConfig?.elt ?? event.detail.elt;
    if (polls(source)) offline.hidden = status === 200 || status === 204 || status === 286;
    else if (status === 0 || status >= 400) {
      const page = new DOMParser().parseFromString(event.detail.xhr.responseText, "text/html");
      alert(page.querySelector(".card p")?.textContent ?? "Abovefold cannot be reached. Try again.");
    }
  });

  document.addEventListener("htmx:afterSwap", (event) => {
    if (event.detail.target !== dialog) return;
    // A refusal or a question comes back as a form; anything else is a result.
    outdated ||= event.detail.requestConfig.verb === "post" && !dialog.querySelector("form");
    if (!dialog.open) dialog.showModal();
    const first = dialog.querySelector("[aria-invalid]") ?? dialog.querySelector("[autofocus], .submit");
    first?.focus({ preventScroll: !first.matches("[aria-invalid]") });
  });
})();
