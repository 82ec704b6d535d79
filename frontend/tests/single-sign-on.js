// Signs in through a real OpenID Connect provider at ISSUER, with a proxy at PUBLIC_URL in front of
// the nodeledger at BASE.
import assert from "node:assert/strict";
import { createServer, request } from "node:http";
import Provider from "oidc-provider";
import { launch } from "./browser.js";

const { ISSUER, PUBLIC_URL, BASE } = process.env;

/** The groups of the provider's users. The test moves the user "mover" to other groups. */
const groupsByUser = { taken: ["dev"], mover: ["dev", "ops"] };

/** What happens to an ID token on its way from the provider to nodeledger. */
let tamperWithToken = (token) => token;

function findAccount(_context, name) {
  return {
    accountId: name,
    claims: () => ({ sub: name, preferred_username: name, groups: groupsByUser[name] }),
  };
}

function startProvider() {
  const client = {
    client_id: "ledger",
    client_secret: "a secret: 100%",
    redirect_uris: [`${PUBLIC_URL}/sign-in/oidc/callback`],
  };
  const provider = new Provider(ISSUER, {
    clients: [client],
    pkce: { required: () => true },
    claims: { openid: ["sub"], profile: ["preferred_username", "groups"] },
    findAccount,
  });

  provider.use(async (context, next) => {
    await next();
    if (context.body?.id_token) context.body.id_token = tamperWithToken(context.body.id_token);
  });
  provider.listen(new URL(ISSUER).port, "127.0.0.1").unref();
}

/** The proxy replaces the Host header, so nodeledger cannot learn its public address from that. */
function startProxy() {
  const proxy = createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, host: "upstream" } };
    const upstream = request(BASE + incoming.url, options, (reply) => {
      outgoing.writeHead(reply.statusCode, reply.headers);
      reply.pipe(outgoing);
    });
    incoming.pipe(upstream);
  });
  proxy.listen(new URL(PUBLIC_URL).port, "127.0.0.1").unref();
}

/** Signs in at the provider with no cookies, and returns the page that this leads to. */
async function signIn(browser, name) {
  const context = await browser.newContext({ baseURL: PUBLIC_URL });
  const page = await context.newPage();

  // The provider's own pages ask for a web font.
  const isOutside = (url) => url.hostname !== "127.0.0.1";
  await page.route(isOutside, (route) => route.abort());

  await page.goto("/nodes?q=a");
  await page.getByRole("link", { name: "Use single sign-on" }).click();
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL(`${PUBLIC_URL}/**`);
  return page;
}

/** The role of the page's user. It is undefined if nobody is signed in. */
async function currentRole(page) {
  const reply = await page.request.get("/api/v1/me");
  const user = await reply.json();
  return user.role;
}

async function assertSays(page, words) {
  assert.match(await page.locator("main").innerText(), words);
}

startProvider();
startProxy();
const browser = await launch();
try {
  // A user's groups decide their role. The first ID token is kept, to be misused below.
  let firstToken;
  tamperWithToken = (token) => {
    firstToken = token;
    return token;
  };
  const mover = await signIn(browser, "mover");
  assert.equal(mover.url(), `${PUBLIC_URL}/nodes?q=a`);
  assert.equal(await currentRole(mover), "admin");

  tamperWithToken = (token) => token;
  const viewer = await signIn(browser, "taken");
  assert.equal(await currentRole(viewer), "viewer");

  // A user who has left those groups is refused, and their earlier session ends.
  groupsByUser.mover = ["sales"];
  const moved = await signIn(browser, "mover");
  await assertSays(moved, /in no group that has a role/);
  assert.equal(await currentRole(mover), undefined);

  // The token of another sign-in is refused.
  tamperWithToken = () => firstToken;
  const replayed = await signIn(browser, "taken");
  await assertSays(replayed, /belongs to another sign-in/);

  // A token with the signature of another is refused.
  const firstSignature = firstToken.split(".")[2];
  tamperWithToken = (token) => token.replace(/[^.]+$/, firstSignature);
  const forged = await signIn(browser, "taken");
  await assertSays(forged, /ID token is not valid/);

  // A callback that this browser did not ask for is refused.
  await forged.goto("/sign-in/oidc/callback?code=a&state=b");
  await assertSays(forged, /not the sign-in that this browser began/);
  assert.equal(await currentRole(forged), undefined);
} finally {
  await browser.close();
}
