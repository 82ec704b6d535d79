// @ts-check
// Pages work without this file. It says when a live page has gone stale or a filter is refused, asks before a
// destructive form is sent, and keeps the editor's line numbers in step.

/** @param {boolean} stale */
function markStale(stale) {
  document.getElementById("stale")?.toggleAttribute("hidden", !stale);
}

/** @param {string} page */
function showRefusalOf(page) {
  const refusal = new DOMParser().parseFromString(page, "text/html").getElementById("refusal");
  if (refusal) document.getElementById("refusal")?.replaceWith(refusal);
}

document.addEventListener("htmx:finally:request", (event) => {
  const { response, sourceElement, text } = /** @type {CustomEvent} */ (event).detail.ctx;
  markStale(response === undefined || response.status >= 500);
  if (text && sourceElement.matches("form[aria-label=Filters]")) showRefusalOf(text);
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
