// The page acts on what the reader has, and loses none of it.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, LOST_UPDATE, test } from "./fixtures.js";
import { client, serverOptions } from "./server.js";

test("jobs that follow a search act on the reader's own scenario", async ({ page, ui, server }) => {
  const scenario = "applications/oversell.yaml";
  const started = async (kind, button) => {
    const request = page.waitForRequest(`**/api/${kind.toLowerCase()}`);
    await button.click();
    await ui.says("h1", `${kind}:`);
    return (await request).postDataJSON();
  };
  const before = (await server.call("jobs", {})).jobs.length;
  await ui.open(`run?scenario=${scenario}`);
  await ui.button("Explore").dblclick();
  const card = page.locator(".panel", { hasText: "no negative stock" });
  expect(await started("Shrink", card.getByRole("button", { name: "Shrink" }))).toEqual({
    scenario,
    to: "no negative stock",
  });
  await ui.press("Step through it");
  await ui.says(".story", "Invariant broken");
  await ui.link("History").click();
  await page.locator(".records a").first().click();
  await ui.says("main", "Fix work on your own scenario");
  expect(await started("Fix", ui.button("Fix"))).toEqual({ scenario });
  const download = page.waitForEvent("download");
  await ui.button("Download").first().click();
  expect(readFileSync(await (await download).path(), "utf8")).toContain("no negative stock");
  expect((await server.call("jobs", {})).jobs).toHaveLength(before + 3);
  await ui.link("Jobs").click();
  await ui.says(".records li", /Fix: Two buyers.*Job \d+ · .*finished\s*ok/);
});

test("a counterexample shows its pause, and keeps it under console SQL", async ({ ui, server }) => {
  const text = `create table seat (who text);
    create function take() returns void language plpgsql as $$ begin
      if not exists (table seat) then insert into seat values ('me'); end if; end $$;
    select take(); -- T1
    select take(); -- T2`;
  await ui.open(`jobs?job=${(await server.call("explore", { text })).job}`);
  await ui.says(".step-list", /pauses .*goes on/);
  await ui.button("Step through it").first().click();
  await ui.send("select count(*) as taken from seat");
  await expect(ui.row(3)).toContainText("taken 2");
});

test("nothing that went wrong is green", async ({ page, ui, server }) => {
  const show = async (subject) =>
    ui.open(`run?run=${(await server.call("run", subject)).run}&at=end`);
  await show({ text: "select 1; -- T1 blocks" });
  await ui.says(".callout.bad .verdict", /FAILED.*should block/);
  await show({ scenario: "deadlocks/opposite-order.yaml" });
  await ui.says(".callout.warn .verdict", "1 deadlock");
  await show({ scenario: "serializable/mixed-levels.yaml" });
  await ui.says("h1", /serializable/i);
  await expect(page.locator(".stepper [aria-pressed=true]")).toHaveCount(0);

  await ui.open("run?scenario=hermitage/lost-update-locked.sql&at=6");
  await page.locator(".snapshots button", { hasText: "T2" }).click();
  await ui.says(".version.seen", /units 7.*T2 sees this/);
  await ui.open("run?scenario=ddl/truncate.yaml&at=7");
  await ui.says(".versions", "Step 4 truncated visit");
  await ui.says(".tables", /visit no rows/);

  await ui.open("matrix");
  await expect(page.locator(".matrix")).toBeVisible();
  await page.route("**/api/matrix", (route) => route.fulfill({ json: { error: "it is down" } }));
  await ui.press("Run again");
  await ui.says(".error-message", "It is down");
  await expect(page.locator("main")).not.toContainText("just been run");
});

test("a difference or a wait is shown, however many rows come before it", async ({
  ui,
  server,
}) => {
  const run = async (n) => {
    const text = `create table t as select id, 0 as n from generate_series(10, 40) id;
      begin; update t set n = ${n} where id = 39; update t set n = 5 where id < 30; -- T1
      update t set n = n + 1 where id = 39; -- T2
      commit; -- T1`;
    return (await server.call("run", { text })).run;
  };
  const [a, b] = [await run(1), await run(2)];
  await ui.open(`compare?a=${a}&b=${b}&at=2`);
  await ui.says(".differences", /\(39, 2\) and 30 more rows\s*\(39, 3\)/);
  await ui.says(".tables", /39\s*0 → 1.*T2 waits/);
});

test("predict takes fair answers, corrects others, and outlasts the console", async ({
  page,
  ui,
  server,
}) => {
  const text = `create table t (n int);
    select true; -- T1
    begin; lock t; -- T1
    set lock_timeout = 500; -- T2
    table t; -- T2 error 55P03`;
  await ui.open(`run?run=${(await server.call("run", { text })).run}`);
  await ui.press("Predict");
  await ui.type(page.getByLabel("The first value"), "TRUE");
  await ui.press("It returns");
  await ui.press("It waits");
  await ui.says(".score", "Not so: it succeeds, with no value. Score: 1 of 2");
  await ui.send("select 42 as mine");
  await expect(ui.row(3)).toContainText("mine 42");
  await ui.press("It succeeds");
  await ui.press("It waits");
  await ui.says(".score", "Right. Final score: 3 of 4");
});

test("a step moves on, SQL runs where it is sent, and a reload keeps the place", async ({
  page,
  ui,
}) => {
  await ui.open("");
  await page.keyboard.press("Control+k");
  await page.keyboard.insertText("lost-update");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/lost-update\.sql/);
  const release = await ui.hold("run");
  await ui.tool(3, "Move step 3 later");
  await ui.press("Move step 3 later");
  release();
  await expect(ui.row(5)).toContainText(/select.*T1/);
  await ui.settled();
  await page.keyboard.press("Enter");
  await expect(ui.row(6)).toContainText(/select.*T1/);

  // T2's commit is queued behind its wait, and would be the next to go.
  await ui.open(`${LOST_UPDATE}&schedule=[1,2,3,4,5,6,8,7]&at=7`);
  await ui.press("Run it");
  await ui.send("select balance as now from account");
  await expect(ui.row(8)).toContainText("now 30");
  await page.reload();
  await ui.says(".place", "8 of 9");
});

test("two tabs keep both their drafts, and a failed draft is sent again", async ({
  page,
  context,
  ui,
  server,
}) => {
  const scenario = "saved/shared";
  await server.call("save", { name: "shared", text: "select 1; -- T1\n" });
  await ui.open(`edit?scenario=${scenario}`);
  await page.route("**/api/draft", (route) => route.fulfill({ json: { error: "full" } }));
  await ui.append("-- first\n");
  await ui.says("h1", "Not kept");
  await page.unroute("**/api/draft");
  await ui.says("h1", "Draft kept");

  const other = await context.newPage();
  await other.goto(page.url());
  await other.getByRole("textbox", { name: "Scenario text" }).fill("select 2; -- T1\n");
  await other.keyboard.press("Control+s");
  await expect(other.locator("h1")).toContainText("Saved");
  await other.getByRole("button", { name: "Open draft 1" }).waitFor();
  await other.close();
  await page.reload();
  await expect(ui.editor).toContainText("-- first");

  await ui.press("Paste SQL…");
  await ui.press("Make a scenario");
  await ui.says("dialog", "No session has a statement");
  await ui.type(page.getByLabel("Session T2"), "select 3 -- pasted");
  await page.keyboard.press("Escape");
  await ui.press("Paste SQL…");
  await ui.press("Make a scenario");
  await expect(ui.editor).toContainText("-- pasted");
  await ui.press("Open draft 1");
  await expect(ui.editor).toContainText("-- first");

  await ui.press("Delete");
  await ui.says("h1", "Watch a race");
  await page.goBack();
  await ui.says("h1", "In the bin");
  await ui.press("Put back");
  await ui.says("h1", "Draft kept");
});

test("a draft that the server never got is sent by the next tab", async ({
  page,
  context,
  ui,
  server,
}) => {
  await server.call("save", { name: "stranded", text: "select 1; -- T1\n" });
  await ui.open("edit?scenario=saved/stranded");
  await page.route("**/api/draft", (route) => route.fulfill({ json: { error: "down" } }));
  await ui.append("-- mine\n");
  await ui.says("h1", "Not kept");
  const other = await context.newPage();
  await other.goto(page.url());
  await expect(other.getByRole("textbox", { name: "Scenario text" })).toContainText("-- mine");
  await other.close();
});

test("a reload keeps a tab's own draft, and Edit opens the text that ran", async ({
  page,
  ui,
  server,
}) => {
  const scenario = "saved/edited";
  await server.call("save", { name: "edited", text: "select 1; -- T1\n" });
  await ui.open(`edit?scenario=${scenario}`);
  await ui.append("-- mine\n");
  await ui.says("h1", "Draft kept");
  await server.call("draft", { scenario, editor: "other", text: "-- newer\n" });
  await page.reload();
  await expect(ui.editor).toContainText("-- mine");
  await ui.press("Run");
  await ui.press("Edit");
  await ui.says("h1", /^edited Draft kept/);

  // A link from another workbench.
  await ui.open(`run?scenario=untitled&text=${encodeURIComponent("select 'theirs'; -- T1")}`);
  await ui.press("Run it");
  await ui.press("Edit");
  await expect(ui.editor).toContainText("theirs");
});

test("SQL that names its sessions is pasted whole", async ({ page, ui }) => {
  await ui.open(`edit?scenario=hermitage/read-skew.sql`);
  await ui.press("Paste SQL…");
  await ui.type(page.getByLabel("Set-up"), "create table t as select 0 as n");
  await ui.type(
    page.getByLabel("Session T1"),
    `-- Session 1\ndb=> begin;\nBEGIN\ndb=*> update t set n = 1;\nUPDATE 1
-- Session 2\ndb=> update t set n = 2;\n-- Session 1\ndb=*> commit;\nCOMMIT`,
  );
  await ui.press("Make a scenario");
  await ui.says(".editing", "2 sessions, 4 steps");
  await ui.press("Run");
  await ui.press("To the end");
  await expect(ui.row(3)).toContainText("waited for T1");
  await ui.press("Edit");
  await ui.press("Discard draft");
  await ui.says("h1", "Unchanged");
});

test("a bad file keeps no other out, and a double click does one thing", async ({
  page,
  ui,
  server,
}) => {
  const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  await ui.open("");
  await page
    .getByLabel("Import…")
    .setInputFiles([file("bad.sql", "\0"), file("one.sql", "x"), file("two.sql", "y")]);
  await ui.says(".error-message", /bad\.sql.*not UTF-8.*Imported 2 of 3/s);
  for (const name of ["one", "two"]) await server.call("delete", { scenario: `saved/${name}` });
  await page.getByText("Bin: 2 deleted").click();
  await ui.press("Put back two");
  await expect(ui.button("Put back two")).toHaveCount(0);
  await ui.button("Put back one").dispatchEvent("click", { detail: 2 });
  await ui.link("two").click();
  expect((await server.call("list", {})).bin).toHaveLength(1);
  await server.call("purge", { scenario: "saved/one" });
});

test("at 1024 pixels no word of the lesson's tabs breaks, and no headings overlap", async ({
  page,
  ui,
}) => {
  await page.setViewportSize({ width: 1024, height: 768 });
  await ui.open("lesson?section=6");
  await expect(page.locator(".heads .badge")).toHaveCount(3);
  const boxes = await page
    .locator(".heads .badge")
    .evaluateAll((badges) => badges.map((badge) => badge.getBoundingClientRect().toJSON()));
  for (const [index, box] of boxes.slice(1).entries())
    expect(box.left >= boxes[index].right || box.top >= boxes[index].bottom).toBe(true);
  const broken = await page.locator(".sections span").evaluateAll((tabs) =>
    tabs.flatMap(({ firstChild: text }) =>
      [...text.data.matchAll(/\w+/g)].filter(({ 0: word, index }) => {
        const range = new Range();
        range.setStart(text, index);
        range.setEnd(text, index + word.length);
        return range.getClientRects().length > 1;
      }),
    ),
  );
  expect(broken).toEqual([]);
});

test("each permutation in a report has its own label and tables", async ({ page, ui }, info) => {
  const file = info.outputPath("spec.html");
  const input = `setup { create table t as select 1 as n; }
    teardown { drop table t; }
    session a step grow { alter table t add m int default 7; }
    session b step look { table t; }`;
  execFileSync(client, ["run", "-", "--format", "html", "-o", file, ...serverOptions], { input });
  await page.goto(pathToFileURL(file).href);
  await expect(page.getByRole("option")).toHaveText([/1: grow look/, /2: look grow/]);
  await ui.says(".tables tbody", "17");
  await ui.press("To the start");
  await expect(page.locator(".tables tbody")).toHaveText("1");
});
