// A new user connects a cluster, imports prices, signs in again, filters the nodes and opens one.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { file, PASSWORD, press, visit } from "./browser.js";

const { RIG } = process.env;

await visit(async (page) => {
  await page.getByText("nodeledger demo").waitFor();
  await page.getByLabel("Kubeconfig").fill("clusters: [");
  await page.getByRole("button", { name: "Test and connect" }).click();
  await page.getByRole("alert").getByText("not a valid kubeconfig").waitFor();
  assert.equal(await page.getByLabel("Kubeconfig").inputValue(), "");
  await page.getByLabel("Kubeconfig").fill(readFileSync(`${RIG}/kubeconfig`, "utf8"));
  await page.getByRole("button", { name: "Test and connect" }).click();
  await page.getByText("3 of 3 unpriced").waitFor();

  await page.getByLabel("Name", { exact: true }).fill("first");
  await press(page, "Rename");
  await page.getByRole("heading", { name: "first" }).waitFor();
  await page.getByText("Replace the stored kubeconfig").click();
  await page.getByLabel("Kubeconfig").fill("clusters: [");
  await press(page, "Test and store");
  await page.getByRole("alert").getByText("not a valid kubeconfig").waitFor();
  for (const button of ["Switch on", "Switch off", "Archive", "Restore"]) await press(page, button);
  await page.getByText("Archiving stops collection").waitFor();

  await page.getByRole("link", { name: "Add prices" }).click();
  const prices = "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of\naws,us-east-1,m5.large,linux,on-demand,0.096,USD,2020-01-01";
  await page.getByLabel("CSV file").first().setInputFiles(file("ours.csv", prices));
  await page.getByRole("button", { name: "Import prices" }).click();
  await page.getByText("ours.csv").waitFor();

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.waitForURL("**/sign-in");
  await page.goto("/nodes");
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.waitForURL("**/nodes");

  const rows = page.getByRole("region", { name: "Nodes" }).locator("tbody tr");
  assert.equal(await rows.count(), 3);
  await page.getByLabel("Find").fill("web");
  await page.getByRole("link", { name: "db-1" }).waitFor({ state: "detached" });
  assert.equal(await rows.count(), 2);
  assert.equal(new URL(page.url()).searchParams.get("q"), "web");

  // The list refreshes by itself, and keeps its filter.
  execFileSync(`${RIG}/kubectl`, ["--kubeconfig", `${RIG}/kubeconfig`, "--cache-dir", `${RIG}/cache`, "delete", "node", "web-2"]);
  await page.getByRole("link", { name: "web-2" }).waitFor({ state: "detached" });
  assert.equal(await rows.count(), 1);

  await page.getByRole("link", { name: "web-1" }).click();
  await page.getByRole("region", { name: "Cost lines" }).getByText("$0.096 / h").waitFor();

  await page.goto("/nodes/expiries");
  await page.getByLabel("Days ahead").fill("99");
  await page.getByRole("alert").getByText("from 1 to 90").waitFor();
  await page.getByLabel("Days ahead").fill("9");
  await page.getByRole("alert").waitFor({ state: "detached" });

  await page.goto("/api/docs");
  await page.getByText("List nodes").waitFor();
});
