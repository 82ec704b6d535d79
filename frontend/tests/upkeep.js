// On the demo, an editor corrects a version, dismisses an advisory, and brings templates in from a file and by conversion.
import assert from "node:assert/strict";
import { file, press, see, visit } from "./browser.js";

await visit(async (page) => {
  await page.goto("/advisories?cluster=prod-us");
  for (const [version, state] of [["1.29.0", "visible"], ["", "detached"]]) {
    await page.getByText("Correct a version").click();
    await page.getByPlaceholder("As detected").fill(version);
    await press(page, "Save version");
    await page.getByText("corrected", { exact: true }).waitFor({ state });
  }
  await page.getByText("Dismiss", { exact: true }).first().click();
  await page.getByRole("textbox", { name: "Reason" }).fill("Planned for May");
  await press(page, "Confirm");
  await page.getByRole("link", { name: "Show dismissed" }).click();
  await see(page, "Planned for May");
  await page.getByText("Bring back").click();
  await press(page, "Confirm");
  await see(page, "The advisory is back.");
  await see(page, "Nothing that nodeledger knows of");

  await page.goto("/templates?cluster=edge-metal");
  await page.getByRole("link", { name: "edge", exact: true }).click();
  await press(page, "Archive");
  await press(page, "Restore");
  await page.getByRole("link", { name: "Edit" }).click();
  const editor = page.getByLabel("Text of the template");
  if (!(await editor.isVisible())) await press(page, "Text");
  const text = await editor.inputValue();
  await editor.fill(`# Ours\n${text}`);
  await press(page, "Save");
  await press(page, "I have put revision 2 into effect");
  await see(page, "Revision 2 is");

  await page.goto("/templates/new");
  await page.getByLabel("File").setInputFiles(file("edge.tf", text));
  await press(page, "Open in the editor");
  assert.equal(await editor.inputValue(), text);

  await page.goto("/templates/convert");
  await page.getByLabel("Templates to convert").fill(`apiVersion: karpenter.k8s.aws/v1alpha1
kind: AWSNodeTemplate
metadata: { name: old }
spec: { amiFamily: AL2, instanceProfile: nodes, subnetSelector: { team: a }, securityGroupSelector: { team: a } }
`);
  await press(page, "Convert");
  await press(page, "Open in the editor");
  assert.match(await editor.inputValue(), /kind: EC2NodeClass/);
});
