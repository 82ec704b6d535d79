// Opens Chromium as the user admin, and fails on any error in the console. It signs in to the nodeledger at BASE, or
// creates that user with the link in SETUP_LINK.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

export const PASSWORD = "correct horse battery";

export const launch = () => chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });

export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

export const see = (page, text) => page.getByText(text).first().waitFor();

export const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

export async function visit(steps) {
  const { BASE, SETUP_LINK } = process.env;
  const link = new URL(SETUP_LINK ?? `${BASE}/sign-in`);
  const browser = await launch();
  try {
    const context = await browser.newContext({ baseURL: link.origin, viewport: { width: 1440, height: 900 } });
    const page = await context.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => {
      // A refused form or filter is a page with an error status, which Chromium also logs.
      if (message.type() === "error" && !/status of 4(00|01|04|09|22)/.test(message.text())) errors.push(`${page.url()}: ${message.text()}`);
    });
    page.on("dialog", (dialog) => dialog.accept());
    await page.goto(link.href);
    await page.getByLabel("Name").fill("admin");
    await page.getByLabel("Password").fill(PASSWORD);
    await press(page, SETUP_LINK ? "Create and sign in" : "Sign in");
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    await steps(page);
    assert.deepEqual(errors, []);
  } finally {
    await browser.close();
  }
}
