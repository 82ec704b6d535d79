// An admin sends each form for prices, bills, users and tokens, and undoes what it did.
import assert from "node:assert/strict";
import { file, PASSWORD, press, see, visit } from "./browser.js";

await visit(async (page) => {
  await page.goto("/settings/price-rules");
  await page.getByRole("combobox", { name: "Cloud" }).selectOption("aws");
  await page.getByLabel("Percent off list prices").fill("120");
  await press(page, "Add rule");
  await page.getByRole("alert").getByText("Percent off list prices: must be from 0").waitFor();
  assert.equal(await page.getByLabel("Percent off list prices").inputValue(), "120");
  await page.getByLabel("Percent off list prices").fill("12,5%");
  await press(page, "Add rule");
  await page.getByRole("region", { name: "Rules" }).getByText("12.5").waitFor();
  await press(page, "Delete");
  await see(page, "List prices hold everywhere");

  await page.goto("/settings/prices");
  const prices = "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of\naws,*,m5.large,linux,on-demand,0.096,USD,2020-01-01";
  await page.getByLabel("CSV file").first().setInputFiles(file("ours.csv", prices));
  await press(page, "Import prices");
  await press(page, "Delete");
  await see(page, "There are no prices yet");
  await page.getByLabel("CSV file").last().setInputFiles(file("types.csv", "instance_type,vcpus,memory_mib,arch,gpus\nm5.large,2,8192,amd64,0"));
  await page.getByRole("combobox", { name: "Cloud" }).selectOption("aws");
  await press(page, "Import types");
  await see(page, "1 known");
  const [refreshed] = await Promise.all([page.waitForResponse("**/prices/refresh"), press(page, "Run now")]);
  assert.equal(refreshed.status(), 303);
  await page.waitForLoadState();

  await page.goto("/costs/bills");
  const bill = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,BillingAccountId,ResourceId\n7,7,USD,2026-01-01T00:00:00Z,1,i-1";
  await page.getByLabel("Files").setInputFiles(file("january.csv", bill));
  await press(page, "Import bill");
  await see(page, "$7.00");
  await press(page, "Delete");
  await see(page, "No bill has been imported");

  await page.goto("/settings/tokens");
  await page.getByLabel("Name").fill("grafana");
  await press(page, "Make token");
  await see(page, "Copy the token now");
  await press(page, "Revoke");
  await see(page, "There is no token yet");

  await page.goto("/settings/users");
  await page.getByLabel("Name").fill("second");
  await page.getByRole("textbox", { name: /^Password/ }).fill(PASSWORD);
  await press(page, "Add user");
  const second = page.getByRole("listitem").filter({ hasText: "second" });
  await second.getByLabel("Role of second").selectOption("editor");
  await press(second, "Save");
  await second.locator("option[selected][value=editor]").waitFor({ state: "attached" });
  await press(second, "Remove");
  await second.waitFor({ state: "detached" });

  await page.goto("/settings/account");
  await page.getByLabel("Current password").fill(PASSWORD);
  await page.getByLabel("New password").fill("another long one");
  await press(page, "Change password");
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill("another long one");
  await press(page, "Sign in");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
});
