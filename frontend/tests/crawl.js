// Follows one link of each form from the first page. No page may have a console error, a serious finding of
// axe-core, a dead link or a sideways scroll. SCREENSHOTS names a folder for a picture of each.
import assert from "node:assert/strict";
import axe from "axe-core";
import { visit } from "./browser.js";

const VIEWS = [
  { name: "light", colorScheme: "light", width: 1440 },
  { name: "dark-phone", colorScheme: "dark", width: 390 },
];
// The two views above have both themes and both widths, so the others are only for pictures.
if (process.env.SCREENSHOTS) VIEWS.push({ name: "dark", colorScheme: "dark", width: 1440 }, { name: "light-phone", colorScheme: "light", width: 390 });
const form = (path) => path.replace(/[0-9a-f-]{36}/, "ID").replace(/^\/clusters\/(?!connect).+/, "/clusters/ID");

await visit(async (page) => {
  const faults = [];
  const links = new Map([["/", "/"], ["/search", "/search?q=a"], ["/pods", "/pods"]]);
  for (const [name, link] of links) {
    const reply = await page.goto(link);
    if (!reply.ok()) faults.push(`${link}: ${reply.status()}`);
    for (const found of await page.locator("a[href^='/']:not([href^='/api/'])").evaluateAll((all) => all.map((a) => a.getAttribute("href")))) {
      const path = form(found.split(/[?#]/)[0]);
      if (!links.has(path) && !path.endsWith("/export")) links.set(path, found);
    }
    // Only a form leads to a preview.
    const preview = page.locator("form[action='/previews'] button").first();
    if (!links.has("/previews/ID") && (await preview.isVisible())) {
      await preview.click();
      await page.waitForURL("/previews/*");
      links.set("/previews/ID", page.url());
      await page.goto(link);
    }
    await page.evaluate(axe.source);
    for (const view of VIEWS) {
      await page.setViewportSize({ width: view.width, height: 900 });
      await page.emulateMedia({ colorScheme: view.colorScheme });
      const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"], preload: false }));
      for (const { id, impact, nodes } of violations.filter(({ impact }) => impact === "serious" || impact === "critical")) {
        faults.push(`${link}, ${view.name}: ${impact} ${id} in ${nodes[0].html.slice(0, 160)}`);
      }
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) faults.push(`${link}, ${view.name}: scrolls sideways`);
      if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${view.name}${name.replaceAll("/", "_")}.png`, fullPage: true });
    }
  }
  assert.ok(links.size > 20, `found only ${[...links.keys()]}`);
  assert.deepEqual(faults, []);
});
