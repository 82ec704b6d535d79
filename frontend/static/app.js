// @ts-check
// Pages work without this file. It says when a request in the background has failed, ignores the second click of a
// double click, asks before a destructive form is sent, lets Back return to a form, and keeps the editor's line numbers
// in step.

/**
 * Why a request of htmx failed, or nothing if it did not.
 * @param {{ response?: { status: number }, text?: string }} exchange
 */
function failureOf({ response, text }) {
  if (!response || text === undefined) return "The server did not answer.";
  if (response.status < 400) return "";
  const page = new DOMParser().parseFromString(text, "text/html");
  const reason = page.querySelector("#problem, #refusal")?.textContent?.trim();
  return reason || `The server answered with the status ${response.status}.`;
}

/** @param {string} failure */
function markStale(failure) {
  const badge = document.getElementById("stale");
  if (!badge) return;
  badge.hidden = !failure;
  badge.textContent = failure ? "This page is not updating" : "";
  badge.title = failure;
}

/** @param {string} failure */
function markUnanswered(failure) {
  const notice = document.getElementById("unanswered");
  if (!notice) return;
  notice.hidden = !failure;
  notice.lastElementChild?.replaceChildren(failure);
}

document.addEventListener("htmx:finally:request", (event) => {
  const exchange = /** @type {CustomEvent} */ (event).detail.ctx;
  const { signal } = exchange.request;
  const wasSuperseded = signal.aborted && signal.reason !== "timeout";
  if (wasSuperseded) return;
  const isRefresh = exchange.sourceEvent?.type === "every";
  if (isRefresh) markStale(failureOf(exchange));
  else markUnanswered(failureOf(exchange));
});

// The server handles a repeated form once. But a quick reply puts another page's button under the second click.
document.addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("form[method=post] button");
  if (button && event.detail > 1) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const question = /** @type {HTMLFormElement} */ (event.target).dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Going back to the reply to a form shows the browser's own error page. Once its entry in the history has been
// replaced, the browser opens its address instead, which leads to the form's page.
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  const button = event.submitter;
  // An edit that is not stored yet can only be had again by sending its form again.
  const leavesDraft = button instanceof HTMLButtonElement && ["form", "text", "carry", "overwrite"].includes(button.value);
  if (!leavesDraft) history.replaceState(history.state, "");
});

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLTextAreaElement) || !target.parentElement?.matches(".editor")) return;
  const lines = target.value.split("\n");
  target.rows = lines.length + 1;
  target.previousElementSibling?.replaceChildren(lines.map((_, index) => index + 1).join("\n"));
});
