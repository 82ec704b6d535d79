// An editor changes a class in the form and in the text, previews it, applies it, and rolls it back.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { visit } from "./browser.js";

const { RIG } = process.env;

function liveSpec() {
  const flags = ["--kubeconfig", `${RIG}/kubeconfig`, "--cache-dir", `${RIG}/cache`];
  return JSON.parse(execFileSync(`${RIG}/kubectl`, [...flags, "get", "ec2nodeclass", "default", "-o", "json"], { encoding: "utf8" })).spec;
}

await visit(async (page) => {
  await page.getByRole("link", { name: "Templates" }).click();
  await page.getByRole("link", { name: "default" }).click();
  await page.getByRole("link", { name: "Edit" }).click();
  await page.getByRole("group", { name: "Tags" }).getByRole("textbox").fill("team=b");
  await page.getByRole("button", { name: "Text" }).click();

  const editor = page.getByLabel("Text of the template");
  const text = await editor.inputValue();
  assert.match(text, /team: b/);
  await editor.fill(text.replace("httpTokens: required", "httpTokens: maybe"));
  await page.getByText("must be one of required, optional").waitFor();
  await editor.fill(text);
  await page.getByText("Passes the cluster’s CRD").waitFor();

  await page.getByLabel("Message").fill("Hand it to team b");
  await page.getByRole("button", { name: "Save and preview" }).click();
  await page.getByRole("heading", { name: "Replaces 2 of 2 nodes, at most 1 at a time" }).waitFor();
  assert.equal(liveSpec().tags.team, "a");
  await page.getByRole("button", { name: "Apply to rig" }).click();
  await page.getByText("0 of the 2 nodes predicted").waitFor();
  assert.deepEqual([liveSpec().tags.team, liveSpec().context], ["b", "kept"]);

  await page.getByRole("link", { name: "Follow or roll back default" }).click();
  await page.getByRole("button", { name: "Roll back" }).click();
  await page.getByRole("heading", { name: "Replaces no nodes" }).waitFor();
  await page.getByRole("button", { name: "Apply to rig" }).click();
  await page.getByRole("link", { name: "Follow or roll back default" }).click();
  await page.getByText("Revision 3 is live").waitFor();
  assert.equal(liveSpec().tags.team, "a");
});
