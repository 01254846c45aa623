import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { expect, LOST_UPDATE, test, WRITE_SKEW } from "./fixtures.js";
import { longScenario } from "./long.js";
import { client, serverOptions } from "./server.js";

test("the stepper moves every panel together", async ({ page, ui }) => {
  await ui.open(LOST_UPDATE);
  await ui.press("Step");
  await ui.says(".place", "1 of 8");
  await ui.press("Go to step 6");
  await expect(ui.row(6)).toContainText("waits for T1");
  await ui.says(".tables tbody tr", /100 → 30\s*T1 FOR NO KEY UPDATE\s*T2 waits/);
  await expect(page.getByRole("group", { name: "Wait-for graph" })).toBeVisible();
  await ui.says(".version.unseen", /balance 30.*hidden: not committed/);
  await page.locator(".snapshots button").first().click();
  await ui.says(".version.seen", /balance 30.*T1 sees this/);
  await ui.press("Server log");
  await ui.says(".internals", "still waiting for ShareLock");
  await ui.look();

  await ui.press("Step");
  await expect(ui.row(6)).toContainText(/waited for T1 until step 7.*UPDATE 1/);
  await ui.press("Protocol");
  await ui.says(".internals", "CommandComplete");
  await ui.press("Plan");
  await ui.says(".internals", "Update on account");
  await ui.press("Back");
  await ui.says(".place", "6 of 8");
  await ui.press("To the end");
  await ui.says(".story", "Anomaly: lost update (P4)");
  await expect(page.locator(".graph .arrow.cycle")).toHaveCount(2);
  await page.getByRole("button", { name: "T2 to T1: rw" }).click();
  await expect(page.locator(".row.chosen .number")).toHaveText(["4", "5"]);
  await ui.look();
  await page.locator(".statements button").first().click();
  await ui.says(".place", "4 of 8");

  await ui.press("To the start");
  await ui.says(".place", "Set-up");
  await ui
    .row(3)
    .locator(".sql")
    .click({ position: { x: 5, y: 5 } });
  await ui.says(".place", "3 of 8");

  const scrubber = page.getByRole("slider");
  await scrubber.hover();
  await page.mouse.down();
  await ui.says(".place", "4 of 8");
  const { x, y, width, height } = await scrubber.boundingBox();
  await page.mouse.move(x + width, y + height / 2, { steps: 4 });
  await page.mouse.up();
  await ui.says(".place", "8 of 8");
});

// The page's clock stands still here, so nothing can depend on how soon the next line runs.
test("the stepper plays, pauses and follows the keys", async ({ page, ui }) => {
  const isAt = (place) => expect(page.locator(".place")).toHaveText(place);
  const beat = () => page.clock.runFor(1200);
  await page.clock.install({ time: 0 });
  await ui.open(LOST_UPDATE);
  await isAt("Set-up");
  await page.clock.pauseAt(3_600_000);

  await ui.press("Play");
  await isAt("1 of 8");
  await beat();
  await isAt("2 of 8");
  await ui.press("Pause");
  await beat();
  await isAt("2 of 8");

  await page.getByRole("slider").focus();
  for (const [key, place] of [
    ["End", "8 of 8"],
    ["ArrowLeft", "7 of 8"],
    ["Home", "Set-up"],
    ["ArrowRight", "1 of 8"],
    ["Space", "2 of 8"],
  ]) {
    await page.keyboard.press(key);
    await isAt(place);
  }
  for (let place = 3; place <= 8; place++) {
    await expect(ui.button("Pause")).toBeVisible();
    await beat();
    await isAt(`${place} of 8`);
  }
  await page.keyboard.press("ArrowLeft");
  await beat();
  await isAt("7 of 8");
  await expect(ui.button("Play")).toBeVisible();
});

test("a long run keeps every step in the page, and every panel catches up", async ({
  page,
  ui,
  server,
}) => {
  const isRevealed = async (step) => {
    await expect(ui.row(step)).toHaveClass(step === 1 ? /future/ : "row");
    await expect(page.locator(".moving")).toHaveCount(0);
    await page.locator(".blocks").evaluate((list) => list.scrollIntoView({ block: "center" }));
    await expect(ui.row(step)).toBeInViewport({ ratio: 0.9 });
  };
  const { run } = await server.call("run", { text: longScenario({ cycles: true }) });
  await ui.open(`run?run=${run}&at=310`);
  await ui.says(".place", "310 of 500");
  await isRevealed(310);
  await expect(page.locator(".row:not(.future)")).toHaveCount(310);
  await expect(page.locator(".graph .arrow.cycle")).toHaveCount(8);

  await page.keyboard.press("End");
  await isRevealed(500);
  await expect(page.locator(".row:not(.future)")).toHaveCount(500);
  await ui.says(".internals", "step 500");
  await page.getByText(/more remarks/).click();
  await expect(page.getByText("T8 was left inside a transaction")).toBeVisible();
  await page.keyboard.press("Home");
  await isRevealed(1);
  await expect(page.locator(".row.future")).toHaveCount(500);
  await ui.says(".locks", "No lock is held");
  expect(await page.evaluate(() => window.find("499"))).toBe(true);
  await ui.button("Go to step 400").focus();
  await page.keyboard.press("Tab");
  await expect(ui.button("Move step 400 earlier")).toBeFocused();
});

test("one change makes write skew vanish, and its link runs nothing until asked", async ({
  page,
  ui,
  server,
  complaints,
}) => {
  await ui.open(`${WRITE_SKEW}&at=end`);
  await ui.press("Serializable");
  await ui.says(".story", "the pivot is T2");
  await ui.says(".node.pivot", "T2");
  await ui.look();
  await ui.press("Reset");
  await ui.says(".story", "write skew");
  await ui.drag(7, 4);
  await ui.says(".story", "no anomaly in this schedule");
  await expect(ui.row(6)).toContainText("count 1");
  await ui.tool(5, "Move step 5 later");
  await ui.says(".story", "write skew");
  await ui.tool(6, "Move step 6 earlier");
  await ui.says(".story", "no anomaly in this schedule");

  await ui.press("Go to step 4");
  await ui.send("select sum(on_duty::int) from lifeguard");
  await expect(ui.row(5)).toContainText(/T3.*sum 2/);
  await page.getByLabel("Session").selectOption("T1");
  await ui.type(page.getByLabel("SQL to send"), "select on_duty from lifeguard where name = 'Ada'");
  await page.keyboard.press("Enter");
  await expect(ui.row(6)).toContainText(/T1.*on_duty f/);
  await ui.tool(6, "Remove step 6");
  await expect(ui.row(6)).toContainText("commit");

  await ui.press("Go to step 5");
  await page.getByLabel("Session").selectOption("T3");
  await ui.send("select nam from lifeguard");
  await expect(ui.row(6)).toContainText(/42703.*HINT: Perhaps you meant/);
  await ui.send("insert into lifeguard values ('Ben', true)");
  await expect(ui.row(7)).toContainText(/23505.*DETAIL: Key \(name\)=\(Ben\)/);
  await page.getByLabel("SQL to send").press("ArrowUp");
  await expect(page.getByLabel("SQL to send")).toHaveValue(/^insert/);
  await ui.press("To the end");
  await ui.says(".story", "no anomaly in this schedule");

  await ui.press("Copy link");
  await expect(ui.button("Copied")).toBeVisible();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  const history = await server.call("history", {});
  expect(link).not.toContain("token");
  await page.goto("about:blank");
  await page.goto(link);
  await ui.says(".step-list", "select sum(on_duty::int)");
  await page.getByText("The whole scenario").click();
  await ui.look();
  expect(await server.call("history", {})).toEqual(history);
  expect(complaints.splice(0)).toEqual([expect.stringContaining("401")]);
  await ui.press("Run it");
  await expect(ui.row(5)).toContainText("sum 2");
  await ui.press("Edit");
  await ui.says(".cm-content", "select sum(on_duty::int)");
});

test("predict mode hides what is to come, and keeps score", async ({ page, ui }) => {
  await ui.open(`${LOST_UPDATE}&at=end`);
  await ui.press("Predict");
  await expect(ui.button("Step")).toBeDisabled();
  await ui.press("It succeeds");
  await ui.press("It fails");
  await ui.says(".score", "Not so: it succeeds, with no value. Score: 1 of 2");
  await ui.type(page.getByLabel("The first value"), "100");
  await ui.press("It returns");
  await ui.look();
  for (const guess of ["succeeds", "succeeds", "waits", "succeeds", "succeeds"])
    await ui.press(`It ${guess}`);
  await ui.says(".score", "Final score: 7 of 8");
  await ui.press("Predict");
  await expect(page.locator(".score")).toHaveCount(0);
  await ui.says(".story", "Anomaly: lost update");
});

test("markup stays text, in the workbench and in its exported report", async ({
  page,
  ui,
  server,
}, info) => {
  const markup = "</script><img src=x onerror=alert(1)>";
  const text = `-- @name ${markup}
    -- @description **Bold** ${markup} ![picture](x) [link](javascript:alert(1))
    create table "<img>" ("<img c>" text primary key);
    insert into "<img>" values ('${markup}'); -- T1 ${markup}
    select "<img c>"::int from "<img>"; -- T2
  `;
  const staysText = async () => {
    await ui.says("h1", markup);
    await expect(ui.row(2)).toContainText(`integer: "${markup}"`);
    await ui.says(".tables tbody", markup);
    await ui.says(".prose", `Bold ${markup}`);
    await expect(page.locator("img, a[href^=javascript]")).toHaveCount(0);
    await ui.look();
  };
  const { run } = await server.call("run", { text });
  await ui.open(`run?run=${run}&at=end`);
  await staysText();

  const shows = async (address, selector) => {
    await ui.open(address);
    await expect(page.locator(selector, { hasText: markup }).first()).toBeVisible();
    await expect(page.locator("img, a[href^=javascript]")).toHaveCount(0);
  };
  const name = "<img src=x>";
  await server.call("save", { name, text });
  await shows("", ".category .prose");
  await shows(`edit?scenario=saved/${name}`, ".step-list");
  await shows(`run?scenario=saved/${name}`, ".step-list");
  await shows("history", ".records a");
  await shows(`compare?a=${run}&b=${run}`, ".side .error");
  await shows(`jobs?job=${(await server.call("explore", { text })).job}`, ".step-list");
  await ui.open(`run?run=${run}&at=end`);

  const download = page.waitForEvent("download");
  await ui.press("Export");
  await (await download).saveAs(info.outputPath("run.html"));
  await page.goto(pathToFileURL(info.outputPath("run.html")).href);
  await staysText();
});

test("a report of several runs works offline", async ({ page, context, ui }, info) => {
  const file = info.outputPath("report.html");
  execFileSync(client, [
    "run",
    "opposite-order",
    "opposite-order-retry",
    "--format",
    "html",
    "-o",
    file,
    ...serverOptions,
  ]);
  await context.setOffline(true);
  await page.goto(pathToFileURL(file).href);
  await ui.says(".title", "2 of 2 ok");
  await ui.says(".verdict", /^ok no anomaly.*1 deadlock/);
  await ui.press("Go to step 6");
  await ui.says(".story", "Deadlock: PostgreSQL cancelled B");
  await expect(page.locator(".locks .arrow.cycle")).toHaveCount(2);
  await ui.look();
  await page.getByRole("combobox").selectOption("1");
  await ui.says(".timeline", "attempt 2");
  const ground = () =>
    page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const before = await ground();
  await ui.press("Switch between light and dark");
  expect(await ground()).not.toBe(before);
});

test("a recording's report replays the finding that is chosen", async ({ page, ui }) => {
  test.skip(!process.env.RECORDING_REPORT, "test/test_browser.py makes the report");
  await page.goto(pathToFileURL(process.env.RECORDING_REPORT).href);
  await ui.says("pre", /FAILED\s+lost update/);
  for (const table of ["stock", "credit"]) {
    await ui.press(`Lost update (P4) on ${table}, 1 time`);
    await ui.says(".finding dd", `SELECT n FROM ${table}`);
    await ui.says(".tables", new RegExp(`${table}.*8 was 10`));
  }
  await page.getByText("All that was recorded").click();
  await expect(page.locator("img")).toHaveCount(0);
  await ui.look();
});

test("a run that another client has open shows live", async ({ page, ui, server }) => {
  await ui.open("history");
  const { handle } = await server.call("open", { scenario: "hermitage/lost-update.sql" });
  await ui.link("Live (1)").click();
  await ui.says(".story", "The set-up has run");
  for (let step = 1; step <= 6; step++) await server.call("step", { handle });
  await expect(ui.row(6)).toContainText("waits for T1");
  await ui.says(".tables tbody", "100 → 30");
  await ui.press("Back");
  await server.call("step", { handle });
  await ui.says(".place", "5 of 7");
  await ui.says("main", "You are looking back");

  const other = await server.call("open", { scenario: "hermitage/write-skew.sql" });
  await ui.says("h1", "Both lifeguards");
  await ui.look();
  await page.getByLabel("Open run").selectOption(String(handle));
  await ui.says(".place", "7 of 7");
  await server.call("close", { handle: other.handle });
  await server.call("close", { handle });
  await ui.says("main", "This run has been closed");
});
