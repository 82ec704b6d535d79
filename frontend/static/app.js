// @ts-check
// Pages work without this file. It says when a live page has gone stale, asks before a destructive form is sent,
// and keeps the editor's line numbers in step.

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

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLTextAreaElement) || !target.parentElement?.matches(".editor")) return;
  const lines = target.value.split("\n");
  target.rows = lines.length + 1;
  target.previousElementSibling?.replaceChildren(lines.map((_, index) => index + 1).join("\n"));
});
