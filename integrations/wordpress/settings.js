// Keeps the status current. Each request also lets a long backfill go on.
setInterval(async () => {
  const status = document.getElementById("abovefold-status");
  if (!status || document.hidden) return;
  const reply = await fetch(`${ajaxurl}?action=abovefold_status`).catch(() => null);
  if (reply?.ok) status.innerHTML = await reply.text();
}, 2000);
