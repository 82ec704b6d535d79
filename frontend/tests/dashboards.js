// Runs every query of the shipped dashboards against the nodeledger at BASE, as Grafana's plugin
// would, with the API token in TOKEN.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";

const { toDataFrame } = createRequire(import.meta.url)("@grafana/data");
const { BASE, TOKEN } = process.env;

const FOLDER = new URL("../../deploy/grafana/dashboards/", import.meta.url);
const DAY_MS = 86_400_000;

/** Calls one of nodeledger's routes for Grafana, and returns its answer. */
async function post(path, body) {
  const reply = await fetch(`${BASE}/grafana/${path}`, {
    method: "POST",
    headers: { authorization: `Bearer ${TOKEN}` },
    body: JSON.stringify(body),
  });
  assert.equal(reply.status, 200, `${JSON.stringify(body)}: ${await reply.clone().text()}`);
  return reply.json();
}

/** The range of time that a dashboard opens with. It is written like "now-30d". */
function defaultRange(dashboard) {
  const days = Number(dashboard.time.from.match(/\d+/));
  const from = new Date(Date.now() - days * DAY_MS);
  return { from, to: new Date(), raw: dashboard.time };
}

/** Parses a query's JSON, with each `$name` replaced by the value of that variable. */
function fillPayload(text, variables) {
  return JSON.parse(text.replace(/\$(\w+)/g, (_, name) => variables[name]));
}

/** Gives each variable of a dashboard a value: the list of its options, or its value for "All". */
async function chooseVariables(dashboard, range, { listsEveryOption }) {
  const variables = {};
  for (const variable of dashboard.templating.list) {
    if (variable.type !== "query") continue;

    const payload = fillPayload(variable.query.query, variables);
    const options = toDataFrame(await post("variable", { payload, range }));
    const { values } = options.fields.find((field) => field.name === "__value");
    variables[variable.name] = listsEveryOption ? JSON.stringify(values) : variable.allValue;
  }
  return variables;
}

/** Runs one query, checks that it has data of the declared types, and returns its fields. */
async function runQuery(target, range, variables) {
  const targets = [{ ...target, payload: fillPayload(target.payload, variables) }];
  const results = await post("query", { range, intervalMs: 600_000, maxDataPoints: 800, targets });

  const frames = results.map(toDataFrame);
  const allHaveRows = frames.every((frame) => frame.refId === target.refId && frame.length > 0);
  assert.ok(frames.length > 0 && allHaveRows, `${target.target} has no data`);

  const fields = frames.flatMap((frame) => frame.fields);
  for (const { type, name, values } of fields) {
    if (type === "number" || type === "time") {
      const areNumbers = values.every((value) => typeof value === "number" || value === null);
      assert.ok(areNumbers, `${target.target}: ${name} is not a ${type}`);
    }
  }
  return fields;
}

/** Checks that every panel gets a number, and every annotation the fields that Grafana reads. */
async function check(dashboard, { listsEveryOption }) {
  const range = defaultRange(dashboard);
  const variables = await chooseVariables(dashboard, range, { listsEveryOption });

  for (const panel of dashboard.panels) {
    const fields = await runQuery(panel.targets[0], range, variables);
    const numberFields = fields.filter((field) => field.type === "number");
    const hasNumber = numberFields.some((field) => field.values.some((value) => value !== null));
    assert.ok(hasNumber, `${panel.title} has no number`);
  }

  for (const { target } of dashboard.annotations.list) {
    const fields = await runQuery(target, { from: "now-30d", to: "now" }, variables);
    const firstFields = fields.slice(0, 3).map(({ name, type }) => `${name} ${type}`);
    assert.deepEqual(firstFields, ["time time", "title string", "text string"]);
  }
}

const fileNames = readdirSync(FOLDER);
assert.equal(fileNames.length, 3);
for (const fileName of fileNames) {
  const dashboard = JSON.parse(readFileSync(new URL(fileName, FOLDER), "utf8"));
  await check(dashboard, { listsEveryOption: false });
  await check(dashboard, { listsEveryOption: true });
}
