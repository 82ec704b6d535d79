// An admin adds an AWS account, edits it, connects its EKS cluster, and deletes it again.
import assert from "node:assert/strict";
import { press, visit } from "./browser.js";

async function saveWithCredentials(page) {
  await page.getByLabel("AWS_ACCESS_KEY_ID").fill("test");
  await page.getByLabel("AWS_SECRET_ACCESS_KEY").fill("secret");
  await press(page, "Save account");
}

async function addAccount(page) {
  await page.goto("/settings/cloud-accounts");
  await page.getByLabel("Name").fill("ours");
  await saveWithCredentials(page);

  // The form is refused without a region, and keeps the name.
  await page.getByRole("alert").getByText("regions").waitFor();
  assert.equal(await page.getByLabel("Name").inputValue(), "ours");

  await page.getByLabel("Regions").fill("us-east-1");
  await saveWithCredentials(page);
}

async function renameAccount(page) {
  await page.getByRole("link", { name: "Edit" }).click();
  assert.equal(await page.getByLabel("Regions").inputValue(), "us-east-1");

  await page.getByLabel("Name").fill("main");
  await press(page, "Save account");
  await page.getByRole("heading", { name: "main" }).waitFor();
  await page.getByText("with stored credentials").waitFor();
}

async function connectAndArchiveCluster(page) {
  await page.getByRole("link", { name: "Find EKS clusters" }).click();
  await press(page, "Connect");
  await page.getByRole("heading", { name: "prod" }).waitFor();

  await press(page, "Archive");
  await page.getByRole("button", { name: "Restore" }).waitFor();
}

async function deleteAccount(page) {
  await page.goto("/settings/cloud-accounts");
  await press(page, "Delete");
  await page.getByText("No cloud account yet").waitFor();
}

await visit(async (page) => {
  await addAccount(page);
  await renameAccount(page);
  await connectAndArchiveCluster(page);
  await deleteAccount(page);
});
