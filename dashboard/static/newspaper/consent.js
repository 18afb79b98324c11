// What a publisher's consent banner does: one call when the reader decides.
const tell = (...command) => (window.abovefold ||= []).push(command);
const consent = document.getElementById("consent");

addEventListener("pageshow", () => (consent.checked = Boolean(window.abovefold?.reader?.())));
consent.addEventListener("change", () => tell("consent", consent.checked));
document.getElementById("inspect").addEventListener("click", () => tell("debug"));
