// Signs in through a real OpenID Connect provider at ISSUER, with a proxy at PUBLIC_URL in front of the nodeledger at BASE.
import assert from "node:assert/strict";
import { createServer, request } from "node:http";
import Provider from "oidc-provider";
import { launch } from "./browser.js";

const { ISSUER, PUBLIC_URL, BASE } = process.env;
const groups = { taken: ["dev"], mover: ["dev", "ops"] };
const provider = new Provider(ISSUER, {
  clients: [{ client_id: "ledger", client_secret: "a secret: 100%", redirect_uris: [`${PUBLIC_URL}/sign-in/oidc/callback`] }],
  pkce: { required: () => true },
  claims: { openid: ["sub"], profile: ["preferred_username", "groups"] },
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, preferred_username: id, groups: groups[id] }) }),
});
let tamper = (token) => token;
provider.use(async (context, next) => {
  await next();
  if (context.body?.id_token) context.body.id_token = tamper(context.body.id_token);
});
provider.listen(new URL(ISSUER).port, "127.0.0.1").unref();
createServer((from, to) => {
  const options = { method: from.method, headers: { ...from.headers, host: "upstream" } };
  from.pipe(request(BASE + from.url, options, (reply) => reply.pipe(to.writeHead(reply.statusCode, reply.headers))));
}).listen(new URL(PUBLIC_URL).port, "127.0.0.1").unref();

const browser = await launch();

async function signIn(name) {
  const page = await (await browser.newContext({ baseURL: PUBLIC_URL })).newPage();
  // The provider's own pages ask for a web font.
  await page.route((url) => url.hostname !== "127.0.0.1", (route) => route.abort());
  await page.goto("/nodes?q=a");
  await page.getByRole("link", { name: "Use single sign-on" }).click();
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL(`${PUBLIC_URL}/**`);
  return page;
}
const role = async (page) => (await (await page.request.get("/api/v1/me")).json()).role;
const says = async (page, words) => assert.match(await page.locator("main").innerText(), words);

try {
  let earlier;
  tamper = (token) => (earlier = token);
  const mover = await signIn("mover");
  assert.equal(mover.url(), `${PUBLIC_URL}/nodes?q=a`);
  assert.equal(await role(mover), "admin");

  tamper = (token) => token;
  assert.equal(await role(await signIn("taken")), "viewer");
  groups.mover = ["sales"];
  await says(await signIn("mover"), /in no group that has a role/);
  assert.equal(await role(mover), undefined);

  tamper = () => earlier;
  await says(await signIn("taken"), /belongs to another sign-in/);
  tamper = (token) => token.replace(/[^.]+$/, earlier.split(".")[2]);
  const forged = await signIn("taken");
  await says(forged, /ID token is not valid/);
  await forged.goto("/sign-in/oidc/callback?code=a&state=b");
  await says(forged, /not the sign-in that this browser began/);
  assert.equal(await role(forged), undefined);
} finally {
  await browser.close();
}
