// @ts-check
// Pages work without this file. It says when a live page has gone stale, and asks before a destructive form is sent.

/** @param {boolean} stale */
function markStale(stale) {
  document.getElementById("stale")?.toggleAttribute("hidden", !stale);
}

document.addEventListener("htmx:finally:request", (event) => {
  const status = /** @type {CustomEvent} */ (event).detail.ctx.response?.status;
  markStale(status === undefined || status >= 500);
});

document.addEventListener("submit", (event) => {
  const question = /** @type {HTMLFormElement} */ (event.target).dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
