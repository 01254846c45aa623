// The protocol and its failures are in test/test_assistant.py.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, LOST_UPDATE, test } from "./fixtures.js";

const KEY = "sk-test-0123456789abcdef";
const SEAT = readFileSync(new URL("seat.sql", import.meta.url), "utf8");

const use = (name, input) => ({
  tool_calls: [{ index: 0, function: { name, arguments: JSON.stringify(input) } }],
});

// Each answer is a list of deltas. One that has null never ends.
const ANSWERS = [
  [
    { reasoning: "Both buyers read the seat before either writes." },
    { content: "Here is a first try." },
    use("run", { text: SEAT.replace("into seat", "into saet") }),
  ],
  [{ content: "I misspelt the table." }, use("check_scenario", { text: SEAT })],
  [{ content: 'It is **ready**. <img src="x" onerror="alert(1)"> ![a](/picture)' }],
  [{ content: "Let me think" }, null],
  [use("run", { scenario: "hermitage/lost-update.sql", isolation: "repeatable read" })],
  [{ content: "At repeatable read, T2 fails with `40001`." }],
];

async function startEndpoint(requests) {
  const answers = [...ANSWERS];
  const endpoint = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (request.url === "/v1/models") return response.end('{"data":[{"id":"a"},{"id":"b"}]}');
    requests.push(JSON.parse(body));
    for (const delta of answers.shift()) {
      if (delta === null) return;
      response.write(`data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`);
    }
    response.end("data: [DONE]\n\n");
  });
  await once(endpoint.listen(0, "127.0.0.1"), "listening");
  return endpoint;
}

test("the assistant is set up, builds a scenario and discusses a run", async ({
  page,
  server,
  ui,
}) => {
  const requests = [];
  const endpoint = await startEndpoint(requests);
  const url = `http://127.0.0.1:${endpoint.address().port}/v1`;
  const log = page.getByRole("log");
  const say = async (message) => {
    await ui.type(page.getByRole("textbox", { name: "Message" }), message);
    await page.keyboard.press("Enter");
  };

  try {
    await ui.open("assistant");
    await ui.says("h1", "Off");
    await expect(ui.button("Discuss").or(ui.link("Build"))).toHaveCount(0);
    await page.getByLabel("Base URL").fill(url);
    await page.getByLabel("Key").fill(KEY);
    await ui.press("Connect");
    await page.getByLabel("Model").selectOption("b");
    await page.getByLabel("Temperature").fill("0");
    await ui.press("Use these settings");
    await ui.says(".records", "with a key, temperature 0");
    await expect(page.getByLabel("Key")).toHaveValue("");
    await ui.look();

    await ui.link("Build").click();
    await say("Two buyers take the last seat");
    await expect(log).toContainText('It is ready. <img src="x"');
    await expect(log.locator("img")).toHaveCount(0);
    await expect(log.locator(".call").first()).toContainText('"saet" does not exist');
    await log.getByText("check_scenario").click();
    await expect(log).toContainText("insert into seat");
    await ui.press("Test run");
    await ui.says(".trial", "lost update");
    await ui.press("Start over");
    await ui.says("dialog", "The scenario is not saved");
    await ui.press("Keep it");
    await ui.press("Save…");
    await ui.press("Save");
    await expect(ui.link("Open it in the editor")).toBeVisible();
    await ui.look();

    await ui.open(LOST_UPDATE);
    await expect(ui.row(1)).toBeAttached();
    await ui.press("Discuss");
    await say("What happens here?");
    await expect(log).toContainText("Let me think");
    await say("Just try repeatable read");
    await ui.says(".queued", "Just try");
    await ui.look();
    await ui.press("Stop");
    await expect(log).toContainText("T2 fails with 40001");
    await log.getByRole("link", { name: /^Open run/ }).click();
    await page.reload();
    await expect(log).toContainText("You stopped this turn");
    await ui.look();
    await page.setViewportSize({ width: 1024, height: 768 });
    expect((await ui.link("Build").boundingBox()).y).toBe(
      (await ui.link("Library").boundingBox()).y,
    );
    expect(requests[3].model).toBe("b");
    expect(requests[3].messages[1].content).toMatch(/looking at run \d+.*What happens here/s);
  } finally {
    // The other tests share this server.
    await server.call("assistant_forget", { url });
    await server.call("delete", { scenario: "saved/Two buyers, one café seat" });
    await server.call("purge", { scenario: "saved/Two buyers, one café seat" });
    endpoint.closeAllConnections();
    endpoint.close();
  }
});
