// Follows links from the first page until it has opened one page of each kind. No page may have a
// console error, a serious finding of axe-core, a dead link or a sideways scroll.
// SCREENSHOTS names a folder for a picture of each.
import assert from "node:assert/strict";
import axe from "axe-core";
import { visit } from "./browser.js";

const { SCREENSHOTS } = process.env;

const VIEWS = [
  { name: "light", colorScheme: "light", width: 1440 },
  { name: "dark-phone", colorScheme: "dark", width: 390 },
];
// The two views above have both themes and both widths, so the others are only for pictures.
if (SCREENSHOTS) {
  VIEWS.push(
    { name: "dark", colorScheme: "dark", width: 1440 },
    { name: "light-phone", colorScheme: "light", width: 390 },
  );
}

const PREVIEW_KIND = "/previews/ID";

/** Says what kind of page a link leads to: its path, with "ID" in place of any id. */
function pageKind(link) {
  const path = link.split(/[?#]/)[0];
  if (path.startsWith("/workloads/")) return "/workloads/ID";
  const withoutUuid = path.replace(/[0-9a-f-]{36}/, "ID");
  return withoutUuid.replace(/^\/clusters\/(?!connect).+/, "/clusters/ID");
}

/** Adds the page's links to `linksByKind`, where they lead to a new kind of page. */
async function collectLinks(page, linksByKind) {
  const anchors = page.locator("a[href^='/']:not([href^='/api/'])");
  const links = await anchors.evaluateAll((all) => all.map((a) => a.getAttribute("href")));
  for (const link of links) {
    const kind = pageKind(link);
    if (!linksByKind.has(kind) && !kind.endsWith("/export")) linksByKind.set(kind, link);
  }
}

/** Only a form leads to a preview. If the page has one, this sends it and comes back. */
async function collectPreview(page, link, linksByKind) {
  const button = page.locator("form[action='/previews'] button").first();
  if (linksByKind.has(PREVIEW_KIND) || !(await button.isVisible())) return;

  await button.click();
  await page.waitForURL("/previews/*");
  linksByKind.set(PREVIEW_KIND, page.url());
  await page.goto(link);
}

/** A plan is the reply to a form, and has no address. This shows that of the first example. */
async function showPlan(page) {
  const hasCluster = (await page.locator("main select[name=cluster]").count()) > 0;
  if (!hasCluster) return;
  await page.getByRole("button", { name: "A Deployment spread over zones" }).click();
  await page.waitForURL(/example=/);
  await page.getByLabel("Then consolidate").check();
  await page.getByRole("button", { name: "Plan", exact: true }).click();
  await page.locator(".verdict").waitFor();
  await page.waitForLoadState();
}

/** Lists what is wrong with the page as it is shown now. axe-core must be loaded into it. */
async function findFaults(page) {
  const faults = [];

  const { violations } = await page.evaluate(() =>
    globalThis.axe.run({ resultTypes: ["violations"], preload: false }),
  );
  for (const { id, impact, nodes } of violations) {
    if (impact === "serious" || impact === "critical") {
      faults.push(`${impact} ${id} in ${nodes[0].html.slice(0, 160)}`);
    }
  }

  const isTooWide = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  if (isTooWide) faults.push("scrolls sideways");

  return faults;
}

await visit(async (page) => {
  const faults = [];
  const linksByKind = new Map();
  linksByKind.set("/", "/");
  linksByKind.set("/search", "/search?q=a");
  linksByKind.set("/pods", "/pods");

  // The loop also reaches the entries that are added while it runs.
  for (const [kind, link] of linksByKind) {
    const reply = await page.goto(link);
    if (!reply.ok()) faults.push(`${link}: ${reply.status()}`);

    await collectLinks(page, linksByKind);
    await collectPreview(page, link, linksByKind);
    if (kind === "/plans") await showPlan(page);

    await page.evaluate(axe.source);
    for (const view of VIEWS) {
      await page.setViewportSize({ width: view.width, height: 900 });
      await page.emulateMedia({ colorScheme: view.colorScheme });
      for (const fault of await findFaults(page)) {
        faults.push(`${link}, ${view.name}: ${fault}`);
      }
      if (SCREENSHOTS) {
        const path = `${SCREENSHOTS}/${view.name}${kind.replaceAll("/", "_")}.png`;
        await page.screenshot({ path, fullPage: true });
      }
    }
  }

  assert.ok(linksByKind.size > 20, `found only ${[...linksByKind.keys()]}`);
  assert.deepEqual(faults, []);
});
