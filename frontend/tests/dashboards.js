// Runs every query of the shipped dashboards against the nodeledger at BASE, as Grafana's plugin would.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";

const { toDataFrame } = createRequire(import.meta.url)("@grafana/data");
const folder = new URL("../../deploy/grafana/dashboards/", import.meta.url);

async function post(path, body) {
  const headers = { authorization: `Bearer ${process.env.TOKEN}` };
  const reply = await fetch(`${process.env.BASE}/grafana/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  assert.equal(reply.status, 200, `${JSON.stringify(body)}: ${await reply.clone().text()}`);
  return reply.json();
}

async function check(dashboard, everyValue) {
  const from = new Date(Date.now() - 86_400_000 * Number(dashboard.time.from.match(/\d+/)));
  const range = { from, to: new Date(), raw: dashboard.time };
  const variables = {};
  const fill = (text) => JSON.parse(text.replace(/\$(\w+)/g, (_, name) => variables[name]));
  for (const variable of dashboard.templating.list.filter(({ type }) => type === "query")) {
    const options = toDataFrame(await post("variable", { payload: fill(variable.query.query), range }));
    const { values } = options.fields.find(({ name }) => name === "__value");
    variables[variable.name] = everyValue ? JSON.stringify(values) : variable.allValue;
  }
  const run = async (target, range) => {
    const targets = [{ ...target, payload: fill(target.payload) }];
    const frames = (await post("query", { range, intervalMs: 600_000, maxDataPoints: 800, targets })).map(toDataFrame);
    assert.ok(frames.length > 0 && frames.every((frame) => frame.refId === target.refId && frame.length > 0), `${target.target} has no data`);
    const fields = frames.flatMap((frame) => frame.fields);
    for (const { type, name, values } of fields.filter(({ type }) => type === "number" || type === "time")) {
      assert.ok(values.every((value) => typeof value === "number" || value === null), `${target.target}: ${name} is not a ${type}`);
    }
    return fields;
  };
  for (const panel of dashboard.panels) {
    const numbers = (await run(panel.targets[0], range)).filter(({ type }) => type === "number");
    assert.ok(numbers.some(({ values }) => values.some((value) => value !== null)), `${panel.title} has no number`);
  }
  for (const { target } of dashboard.annotations.list) {
    const fields = await run(target, { from: "now-30d", to: "now" });
    assert.deepEqual(fields.slice(0, 3).map(({ name, type }) => `${name} ${type}`), ["time time", "title string", "text string"]);
  }
}

const files = readdirSync(folder);
assert.equal(files.length, 3);
for (const file of files) {
  for (const everyValue of [false, true]) await check(JSON.parse(readFileSync(new URL(file, folder), "utf8")), everyValue);
}
