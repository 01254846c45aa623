// Usage: node agent.js REVISION URL TOKEN, or node agent.js REVISION COMMAND...
// The official MCP client writes a scenario, steps it into a deadlock, and explores it.

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const TRANSFERS = `
create table account (id int primary key, balance int);
insert into account values (1, 100), (2, 100);
begin; -- T1
begin; -- T2
update account set balance = balance - 10 where id = 1; -- T1
update account set balance = balance - 20 where id = 2; -- T2
update account set balance = balance + 10 where id = 2; -- T1
update account set balance = balance + 20 where id = 1; -- T2
commit; -- T1
commit; -- T2`;

const ENDLESS = `create table t (n int); insert into t values (0);\n${[1, 2, 3, 4]
  .map((session) => `update t set n = (n * 3 + ${session}) % 1000003; -- T${session}\n`.repeat(8))
  .join("")}`;

const [revision, target, ...rest] = process.argv.slice(2);
const mode = revision === "2026-07-28" ? "auto" : "legacy";
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
const complaints = [];

client.onerror = (error) => complaints.push(error.message);
await client.connect(
  target.startsWith("http:")
    ? new StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } },
      })
    : new StdioClientTransport({ command: target, args: rest, env: process.env }),
);

async function use(name, input, options) {
  const result = await client.callTool({ name, arguments: input }, options);
  assert.equal(result.isError, false, result.content[0].text);
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

const arrows = (waits) =>
  waits.map((wait) => `${wait.session} -> ${wait.blocked_by[0].session}: ${wait.target}`);

async function findOutHow() {
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  assert.equal(client.getServerVersion().name, "isolate");
  assert.ok((await client.listTools()).tools.some((tool) => tool.name === "step"));

  const { resources } = await client.listResources();
  const { contents } = await client.readResource({ uri: resources[0].uri });
  assert.match(contents[0].text, /^# Scenario files/);
}

async function write() {
  const typo = await use("check_scenario", { text: `${TRANSFERS} blokcs` });
  assert.equal(typo.problems[0].line, 11);
  assert.deepEqual((await use("check_scenario", { text: TRANSFERS })).problems, []);

  const { scenario } = await use("save_scenario", { name: "transfers", text: TRANSFERS });
  assert.equal((await use("read_scenario", { scenario })).text, TRANSFERS);
  assert.ok((await use("list_scenarios", {})).scenarios.some(({ id }) => id === scenario));
  return scenario;
}

async function stepIntoDeadlock(scenario) {
  const { handle } = await use("start_run", { scenario });
  const locked = await use("step", { handle, count: 4 });
  assert.deepEqual(
    locked.locks.filter((lock) => lock.target.startsWith("row")),
    [
      { session: "T1", target: "row id=1 of account", mode: "FOR NO KEY UPDATE", step: 3 },
      { session: "T2", target: "row id=2 of account", mode: "FOR NO KEY UPDATE", step: 4 },
    ],
  );

  const waiting = await use("step", { handle });
  assert.equal(waiting.steps[0].state, "blocked");
  assert.deepEqual(arrows(waiting.waits), ["T1 -> T2: row id=2 of account"]);
  assert.deepEqual(waiting.deadlocks, []);

  const { steps, waits, deadlocks } = await use("step", { handle });
  assert.deepEqual(
    steps.map((step) => [step.number, step.sqlstate ?? step.tag]),
    [
      [6, "40P01"],
      [5, "UPDATE 1"],
    ],
  );
  assert.deepEqual(waits, []);
  assert.equal(deadlocks[0].victim, "T2");
  assert.deepEqual(arrows(deadlocks[0].cycle), [
    "T2 -> T1: row id=1 of account",
    "T1 -> T2: row id=2 of account",
  ]);
  assert.deepEqual((await use("inspect", { handle })).deadlocks, deadlocks);
  await use("close_run", { handle });
  assert.ok((await client.callTool({ name: "step", arguments: { handle } })).isError);
}

async function explore(scenario) {
  const { complete, violations } = await use("explore", { scenario });
  assert.ok(complete);
  assert.equal(violations.length, 1);
  assert.match(violations[0].title, /deadlock/);
  assert.equal((await use("run", { text: violations[0].scenario })).deadlocks.length, 1);
}

// Only four searches may run at once, so the last could not start had the others gone on.
async function cancelSearches() {
  for (let started = 0, tries = 0; started < 5; tries++) {
    const controller = new AbortController();
    const options = { signal: controller.signal, onprogress: () => controller.abort() };
    const failure = await use("explore", { text: ENDLESS, seconds: 600 }, options).catch((e) => e);
    assert.ok(failure instanceof Error && tries < 200, failure);
    if (controller.signal.aborted) started++;
    else await new Promise((resolve) => setTimeout(resolve, 100));
  }
}

try {
  await findOutHow();
  const scenario = await write();
  await stepIntoDeadlock(scenario);
  await explore(scenario);
  assert.deepEqual(complaints, []);
  await cancelSearches();
  console.log("done");
} finally {
  await client.close();
}
