import { readFileSync } from "node:fs";
import { expect, LOST_UPDATE, test } from "./fixtures.js";
import { startServer } from "./server.js";

test("the library is searched by words, tags and the palette", async ({ page, ui }) => {
  await ui.open("");
  await ui.link("Step through write skew").click();
  await ui.says("h1", "Each lifeguard leaves");
  await ui.link("Lesson").click();
  await ui.says("h1", "Two transactions, one row");
  await ui.link("Library").click();
  await ui.press("deadlock");
  await ui.type(page.getByRole("searchbox"), "OPPOSITE order");
  await expect(page.locator(".category li").first()).toContainText("opposite-order");
  await expect(page.locator(".category li", { hasNotText: "deadlock" })).toHaveCount(0);
  await ui.look();
  await ui.link("Two transfers lock the same accounts in opposite orders").click();
  await expect(ui.row(1)).toContainText("BEGIN");

  await page.getByRole("button", { name: "Go to…" }).click();
  await page.keyboard.insertText("lifeguards");
  await expect(page.getByRole("option", { name: /Both lifeguards/ })).toBeVisible();
  await ui.look();
  await page.getByRole("option", { name: /Both lifeguards/ }).click();
  await ui.says("h1", "Both lifeguards leave");
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox", { name: "Page or scenario" }).fill("page");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await ui.says("h1", "Two transactions, one row");

  await ui.press("Switch between light and dark");
  const theme = await page.locator("html").getAttribute("data-theme");
  expect(theme).toBe(test.info().project.use.colorScheme === "dark" ? "light" : "dark");
  await page.reload();
  await expect(page.locator("html")).toHaveAttribute("data-theme", theme);
});

test("what the lesson tells the reader to try does what it says", async ({ page, ui }) => {
  const next = async (title) => {
    await ui.link(`Next: ${title}`).click();
    await ui.says("h1", title);
  };
  await ui.open("");
  await ui.link("Start the lesson").click();
  await ui.press("Go to step 4");
  await expect(ui.row(4)).toContainText("price 45");

  await next("Snapshots");
  await ui.press("Go to step 7");
  await expect(ui.row(7)).toContainText("crates 60");
  await ui.press("Repeatable read");
  await expect(ui.row(7)).toContainText("crates 40");
  await ui.says(".versions", "committed too late");
  await ui.press("Reset");
  await ui.tool(7, "Move step 7 earlier");
  await expect(ui.row(6)).toContainText("crates 40");

  await next("The lost update");
  await ui.press("To the end");
  await ui.press("Repeatable read");
  await expect(ui.row(6)).toContainText("40001");
  await ui.press("Reset");
  await ui.drag(7, 4);
  await ui.says(".tables", "20 was 100");

  await next("Deadlock");
  await ui.press("To the end");
  await expect(ui.row(6)).toContainText("40P01");
  await ui.tool(5, "Move step 5 earlier");
  await expect(ui.row(5)).toContainText(/waited for A.*UPDATE 1/);

  await next("Write skew");
  await ui.press("To the end");
  await ui.press("Repeatable read");
  await ui.settled();
  await expect(ui.button("Repeatable read")).toHaveAttribute("aria-pressed", "true");
  await ui.says(".story", "Anomaly: write skew");
  await ui.press("Reset");
  await ui.drag(7, 4);
  await ui.says(".tables", /Ada\s*f was t\s*Ben\s*t/);

  await page.getByRole("link", { name: /^6/ }).click();
  await ui.says("h1", "SERIALIZABLE");
  await ui.press("Go to step 6");
  await ui.says(".locks", /Report\s*SIREAD/);
  await ui.press("Step");
  await ui.says(".node.pivot", "Till");
  await ui.look();
  await ui.press("To the end");
  await ui.drag(7, 4);
  await expect(ui.row(4)).toContainText("INSERT 0 1");
  await expect(ui.row(8)).toContainText("40001");
  await ui.press("Read committed");
  await expect(page.locator(".node.pivot")).toHaveCount(0);
  await next("Another engine");
});

test("a cell of the matrix opens its run, and history compares two", async ({ page, ui }) => {
  await ui.open("");
  await ui.link("Matrix").click();
  await ui.press("Run again");
  await expect(page.locator(".matrix td.occurs")).toHaveCount(7);
  await ui.look();
  await ui.link("write skew at repeatable read: occurs").click();
  await ui.says(".story", "Anomaly: write skew");
  await ui.press("Serializable");
  await ui.says(".story", "40001");

  await ui.link("History").click();
  await page.getByRole("checkbox").nth(0).click();
  await page.getByRole("checkbox").nth(1).click();
  await ui.look();
  await ui.press("Compare side by side");
  await ui.says(".differences", /write skew \(G2-item\)\s*none/);
  await ui.look();
  await ui.press("To the start");
  await expect(page.locator(".side .row:not(.future)")).toHaveCount(0);
  await page
    .getByRole("link", { name: /^Run \d+/ })
    .first()
    .click();
  await expect(ui.button("Repeatable read")).toHaveAttribute("aria-pressed", "true");
  await ui.link("History").click();
  await ui.says(".records li", /no anomaly.*error 40001\s*ok/);
  await page.locator(".records a").first().click();
  await ui.says(".story", "the pivot is");
});

test("the editor lints, completes, and loses no text", async ({ page, ui }, info) => {
  const { editor, append } = ui;
  await ui.open("");
  await ui.link("New scenario").click();
  await append("select 1; -- T1 blokcs\n");
  await page.getByRole("button", { name: /^Line 14/ }).click();
  await expect(page.locator(".cm-lintRange-error").first()).toBeVisible();
  await expect(page.locator(".tok-keyword").first()).toHaveText("create");
  await ui.look();
  await ui.says("h1", "Draft kept");
  await page.reload();
  await expect(editor).toContainText("blokcs");
  await ui.link("isolate").click();
  await ui.link("untitled").click();
  await ui.press("Discard draft");
  await expect(editor).not.toContainText("blokcs");

  await ui.press("Paste SQL…");
  await ui.press("Close");
  await ui.press("Paste SQL…");
  await ui.type(page.getByLabel("Set-up"), "create table t as select 1 as n");
  await ui.press("Add a session");
  for (const session of ["T1", "T2", "T3"])
    await ui.type(page.getByLabel(`Session ${session}`), "update t set n = n * 2");
  await ui.look();
  await ui.press("Make a scenario");
  await ui.says(".editing", "3 sessions, 3 steps");
  await ui.press("Save as…");
  await page.getByLabel("Name").fill(`doubling ${info.project.name}`);
  await page.getByRole("dialog").getByRole("button", { name: "Save" }).click();
  await ui.says("h1", /doubling.*Saved/);

  await append("-- @");
  await page.keyboard.type("isol");
  // SQL's keyword of that name is sometimes offered too, and inserts the same word.
  await page.getByRole("option", { name: "isolation", exact: true }).first().click();
  await page.keyboard.insertText(" serializable\n");
  await ui.press("Save");
  await ui.press("Restore revision 1");
  await expect(ui.button("Restore revision 3")).toBeDisabled();
  await expect(editor).not.toContainText("@isolation serializable");
  await ui.press("Restore revision 2");
  await expect(ui.button("Restore revision 4")).toBeDisabled();
  const download = page.waitForEvent("download");
  await ui.press("Download");
  await (await download).saveAs(info.outputPath((await download).suggestedFilename()));
  const file = info.outputPath(`doubling ${info.project.name}.sql`);
  expect(readFileSync(file, "utf8")).toContain("-- @isolation serializable");
  await ui.press("Run");
  await ui.press("To the end");
  await ui.says(".tables tbody", "8");

  await ui.link("Editor").click();
  await ui.says("h1", "A new scenario");
  await ui.link("Library").click();
  const chooser = page.waitForEvent("filechooser");
  await page.getByLabel("Import…").click();
  await (await chooser).setFiles(file);
  await ui.says("h1", `doubling ${info.project.name} (2)`);
  await ui.press("Explore");
  await ui.says(".lead", "ok no violation in any order");
});

test("a spec is edited, run by permutation, deleted and put back", async ({ page, ui }, info) => {
  const name = `skew ${info.project.name}`;
  const spec = `# It's a lost update in the second.
setup { create table t (id int primary key, n int); insert into t values (1, 0); }
session a
step ar { begin; select n from t; }
step aw { update t set n = 1; commit; }
session b
step bw { update t set n = 2; }
permutation bw ar aw
permutation ar bw aw
`;
  await ui.open("");
  await page
    .getByLabel("Import…")
    .setInputFiles({ name: `${name}.spec`, mimeType: "text/plain", buffer: Buffer.from(spec) });
  await ui.says(".editing", "No problem found");
  await expect(page.locator(".tok-keyword").first()).toHaveText("setup");
  await ui.press("Run permutation 2");
  await ui.press("To the end");
  await ui.says("h1", "permutation 2 of 2");
  await ui.says(".story", "Anomaly: lost update");

  await ui.press("Edit");
  await ui.press("Delete");
  await page.getByText("Bin: 1 deleted scenario").click();
  await expect(ui.link(name)).toHaveCount(0);
  await ui.press(`Put back ${name}`);
  await ui.link(name).click();
  await expect(ui.editor).toContainText("permutation ar bw aw");
  await ui.press("Delete");
  await ui.type(page.getByRole("searchbox"), "no such thing");
  await page.getByText("Bin: 1 deleted scenario").click();
  await ui.press(`Destroy ${name}`);
  await ui.says("dialog", "with its 1 revision");
  await ui.look();
  await ui.press("Destroy");
  await expect(page.locator(".bin")).toHaveCount(0);
});

test("a search shows its progress, and keeps what it found when it is stopped", async ({
  page,
  ui,
  server,
}) => {
  const steps = ["begin;", "select n from t;", "update t set n = n * 7 + N;", "commit;"];
  const lines = steps.flatMap((sql) =>
    [1, 2, 3, 4, 5, 6, 7, 8].map((n) => `${sql.replace("N", n)} -- T${n}`),
  );
  const { run } = await server.call("run", {
    text: `create table t as select 0::numeric as n;\n${lines.join("\n")}\n`,
  });
  await ui.open(`run?run=${run}&at=end`);
  await page.getByText(/earlier cycle/).click();
  await ui.look();
  await ui.press("Explore");
  await ui.says(".lead", /[1-9] violations?;/);
  await ui.press("Stop");
  await ui.says(".lead", /Stopped\..*FAILED/);
  await ui.look();
  await ui.button("Step through it").first().click();
  await ui.says(".story", "Anomaly:");
  await ui.link("Jobs").click();
  await ui.says(".records li", "stopped");
  await page.locator(".records a").first().click();
  await ui.button("Save a copy").first().click();
  await ui.says("h1", /\(explore\).*Saved/);
});

test("a failure is shrunk, and then fixed", async ({ page, ui }) => {
  await ui.open(LOST_UPDATE);
  await ui.press("Shrink");
  await ui.says(".lead", /left .*\d of 8 steps/);
  await expect(page.locator(".step-list del").first()).toBeVisible();
  await ui.press("Fix");
  await ui.says("h1", "Fix:");
  await ui.open(LOST_UPDATE);
  await ui.says(".place", "Set-up");
  await ui.press("Explore");
  await ui.says(".step-list", "select balance");
  await ui.press("Shrink");
  await ui.says("h1", "Shrink:");
  await ui.open(LOST_UPDATE);
  await ui.says(".place", "Set-up");
  await ui.press("Fix");
  await ui.says(".lead", "in every order of these steps");
  await ui.says(".step-list", /for (no key )?update/i);
  await ui.look();
  await ui.button("Step through it").first().click();
  await ui.says(".story", "no anomaly in this schedule");
});

test("a step's label is shown with its note", async ({ ui, server }) => {
  const text = "steps:\n- {session: A, sql: select 1, label: first, note: it counts}\n";
  await ui.open(`run?run=${(await server.call("run", { text })).run}&at=end`);
  await ui.says(".story", "First: it counts");
});

test("runs and drafts that 0.1 stored open", async ({ page, ui }) => {
  test.skip(!process.env.RELEASED_STORE, "test_browser.py makes the store");
  const server = await startServer(process.env.RELEASED_STORE);
  try {
    await page.goto(`${server.address}#/run?run=1&at=end`);
    await ui.says(".story", "Anomaly: lost update");
    await page.goto(`${server.address}#/run?run=2&at=4`);
    await ui.says(".story", "Deadlock: PostgreSQL cancelled T2");
    await page.goto(`${server.address}#/edit?scenario=saved/café`);
    await expect(ui.editor).toContainText("unsaved");
    await page.goto("about:blank");
  } finally {
    await server.stop();
  }
});

test("a pause and a notification are stepped through", async ({ ui, server }) => {
  const text = `setup: create table t (n int)
steps:
- {session: B, sql: listen news}
- {session: A, sql: "insert into t values (1); notify news, 'one'", pause: after statement 1}
- {session: B, sql: table t}
- resume: A
`;
  await ui.open(`run?run=${(await server.call("run", { text })).run}&at=2`);
  await expect(ui.row(2)).toContainText("pauses after statement 1");
  await ui.look();
  await ui.press("Step");
  await expect(ui.row(3)).toContainText("no rows");
  await expect(ui.row(2)).not.toContainText("notified");
  await ui.press("Step");
  await expect(ui.row(2)).toContainText(/paused after statement 1.*B is notified on news: one/);
  await ui.look();
  await ui.send("select count(*) as after from t");
  await expect(ui.row(4)).toContainText("after 1");
  await ui.press("Go to step 2");
  await ui.send("select count(*) as during from t");
  await expect(ui.row(3)).toContainText("during 0");
  await ui.press("To the end");
  await expect(ui.row(5)).toContainText("after 1");
});
