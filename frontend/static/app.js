// @ts-check
// What the pages do in the browser, besides what htmx does. They all work without this file.

/** The values of the editor's buttons that leave a page with an edit that is not stored yet. */
const DRAFT_ACTIONS = ["form", "text", "carry", "overwrite"];

/**
 * Says why a request of htmx failed. The text is empty if it did not fail.
 * @param {{ response?: { status: number }, text?: string }} exchange
 */
function describeFailure({ response, text }) {
  if (!response || text === undefined) return "The server did not answer.";
  if (response.status < 400) return "";

  const page = new DOMParser().parseFromString(text, "text/html");
  const reason = page.querySelector("#problem, #refusal")?.textContent?.trim();
  return reason || `The server answered with the status ${response.status}.`;
}

/**
 * Shows the badge that says that the page has stopped refreshing, or hides it.
 * @param {string} failure
 */
function markStale(failure) {
  const badge = document.getElementById("stale");
  if (!badge) return;

  badge.hidden = !failure;
  badge.textContent = failure ? "This page is not updating" : "";
  badge.title = failure;
}

/**
 * Shows the notice that says why something that the user did got no answer, or hides it.
 * @param {string} failure
 */
function markUnanswered(failure) {
  const notice = document.getElementById("unanswered");
  if (!notice) return;

  notice.hidden = !failure;
  notice.lastElementChild?.replaceChildren(failure);
}

/**
 * Tells the user when a request of htmx has failed, and takes that back when a later one succeeds.
 * @param {Event} event
 */
function reportOutcome(event) {
  const exchange = /** @type {CustomEvent} */ (event).detail.ctx;
  const { signal } = exchange.request;
  const wasSuperseded = signal.aborted && signal.reason !== "timeout";
  if (wasSuperseded) return;

  const failure = describeFailure(exchange);
  const isRefresh = exchange.sourceEvent?.type === "every";
  if (isRefresh) {
    markStale(failure);
  } else {
    markUnanswered(failure);
  }
}

/**
 * Ignores the second click of a double click on a form's button. The server handles a repeated
 * form only once, but a quick reply can put another page's button under the second click.
 * @param {MouseEvent} event
 */
function ignoreSecondClick(event) {
  if (!(event.target instanceof Element)) return;

  const button = event.target.closest("form[method=post] button");
  const clickCount = event.detail;
  if (button && clickCount > 1) event.preventDefault();
}

/**
 * Asks the question in a form's `data-confirm`, and stops the form unless the user agrees.
 * @param {SubmitEvent} event
 */
function askForConfirmation(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const question = form.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
}

/**
 * Lets Back return to a form. Going back to the reply to a form shows the browser's own error
 * page. Once its entry in the history has been replaced, the browser opens its address instead,
 * which leads to the form's page.
 * @param {SubmitEvent} event
 */
function letBackReturnToForm(event) {
  if (event.defaultPrevented) return;

  // An edit that is not stored yet can only be had again by sending its form again.
  const button = event.submitter;
  const leavesDraft = button instanceof HTMLButtonElement && DRAFT_ACTIONS.includes(button.value);
  if (!leavesDraft) history.replaceState(history.state, "");
}

/**
 * Keeps the editor's height and its line numbers in step with its text.
 * @param {Event} event
 */
function updateLineNumbers(event) {
  const textarea = event.target;
  if (!(textarea instanceof HTMLTextAreaElement)) return;
  if (!textarea.parentElement?.matches(".editor")) return;

  const lines = textarea.value.split("\n");
  const lineNumbers = lines.map((_, index) => index + 1);
  textarea.rows = lines.length + 1;
  textarea.previousElementSibling?.replaceChildren(lineNumbers.join("\n"));
}

/**
 * Copies the text behind a link that has `data-copy`. Where that is not possible, as on a page
 * without HTTPS, the link opens the text.
 * @param {MouseEvent} event
 */
async function copyLinkedText(event) {
  const link = event.target;
  if (!(link instanceof HTMLAnchorElement) || !link.hasAttribute("data-copy")) return;

  event.preventDefault();
  try {
    const response = await fetch(link.href);
    if (!response.ok) throw new Error(response.statusText);
    await navigator.clipboard.writeText(await response.text());
    link.textContent = "Copied";
  } catch {
    location.assign(link.href);
  }
}

document.addEventListener("htmx:finally:request", reportOutcome);
document.addEventListener("click", copyLinkedText);
document.addEventListener("click", ignoreSecondClick);
document.addEventListener("input", updateLineNumbers);

// The order matters: a form that was not confirmed must leave the history alone.
document.addEventListener("submit", askForConfirmation);
document.addEventListener("submit", letBackReturnToForm);
