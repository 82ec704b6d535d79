// On the demo: filters that depend on each other, requests that fail, and double clicks with and
// without JavaScript.
import assert from "node:assert/strict";
import { press, see, visit } from "./browser.js";

/** The value of a parameter in the page's address. */
function parameter(page, name) {
  return new URL(page.url()).searchParams.get(name);
}

async function filtersFollowEachOther(page) {
  await page.goto("/nodes?cloud=aws&state=all");
  const pools = page.getByRole("combobox", { name: "Pool" }).locator("option");
  const countInAllClusters = await pools.count();
  await page.getByRole("combobox", { name: "Cluster" }).selectOption("prod-us");
  await pools.nth(countInAllClusters - 1).waitFor({ state: "detached" });

  await page.getByRole("link", { name: "Remove the filter cloud" }).click();
  await page.waitForURL((url) => !url.searchParams.has("cloud"));
  assert.equal(parameter(page, "cluster"), "prod-us");
}

async function aFailedRequestIsShown(page) {
  await page.goto("/nodes");
  const errorPage = await page.request.get("/nodes/none");
  await page.route("**/nodes?q=web*", (route) => route.fulfill({ response: errorPage }));

  await page.getByLabel("Find").fill("web");
  await page.getByRole("alert").getByText("There is no node").waitFor();
  await page.locator("#live").waitFor({ state: "hidden" });

  await page.getByLabel("Find").fill("ip");
  await page.locator("#live").waitFor();
  await page.getByRole("alert").waitFor({ state: "hidden" });
}

async function anUpgradePlanOutlivesADismissal(page) {
  await page.goto("/advisories?component=kubernetes&target=1.36");
  await page.getByText("Dismiss", { exact: true }).first().click();
  await page.getByRole("textbox", { name: "Reason" }).fill("Planned for May");
  await press(page, "Confirm");
  await see(page, "The advisory is dismissed.");
  assert.equal(parameter(page, "target"), "1.36");

  await page.reload();
  assert.equal(await page.locator("#confirmation").count(), 0);
}

async function aDoubleClickShowsTheToken(page, name) {
  await page.goto("/settings/tokens");
  await page.getByLabel("Name").fill(name);
  await page.getByRole("button", { name: "Make token" }).dblclick({ delay: 5 });
  await page.waitForLoadState("networkidle");
  await page.locator("#secret").waitFor();
}

/** Opens a page of the same signed-in user, with JavaScript switched off. */
async function newPageWithoutScripts(page) {
  const browser = page.context().browser();
  const context = await browser.newContext({
    baseURL: new URL(page.url()).origin,
    storageState: await page.context().storageState(),
    javaScriptEnabled: false,
  });
  return context.newPage();
}

await visit(async (page) => {
  await filtersFollowEachOther(page);
  await aFailedRequestIsShown(page);
  await anUpgradePlanOutlivesADismissal(page);
  await aDoubleClickShowsTheToken(page, "with scripts");

  const pageWithoutScripts = await newPageWithoutScripts(page);
  await aDoubleClickShowsTheToken(pageWithoutScripts, "without scripts");
});
