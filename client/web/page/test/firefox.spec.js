// The main paths, in Firefox over WebDriver BiDi, with a server that uses "serve -d".

import { expect, LOST_UPDATE, test } from "./fixtures.js";

test("a run is stepped, changed, searched and fixed", async ({ page, ui }) => {
  await ui.open("");
  await ui.link("Step through write skew").click();
  await ui.press("To the end");
  await ui.says(".story", "Anomaly: write skew");
  await ui.press("Serializable");
  await ui.says(".story", "the pivot is T2");
  await ui.press("Reset");
  await ui.says(".story", "Anomaly: write skew");
  await ui.drag(7, 4);
  await ui.says(".verdict", "no anomaly in this schedule");
  await ui.send("select count(*) as staying from lifeguard where on_duty");
  await expect(ui.row(9)).toContainText("staying 1");

  await page.evaluate((address) => (location.hash = address), `#/${LOST_UPDATE}&at=6`);
  await ui.says(".tables tbody tr", /100 → 30.*T2 waits/);
  await ui.press("Explore");
  await ui.press("Shrink");
  await ui.says("h1", "Shrink:");
  await ui.press("Fix");
  await ui.says("h1", "Fix:");
  await ui.button("Step through it").first().click();
  await ui.says(".verdict", "no anomaly in this schedule");
  await ui.link("History").click();
  await page.getByRole("checkbox").nth(0).click();
  await page.getByRole("checkbox").nth(1).click();
  await ui.press("Compare side by side");
  await ui.says(".differences", "lost update");
});

test("a scenario is written, kept, saved and run", async ({ page, ui }) => {
  await ui.open("edit");
  await ui.editor.click();
  await page.keyboard.press("Control+End");
  await page.keyboard.type("select 6 * 7; -- T1 ");
  await ui.says("h1", "Draft kept");
  await page.reload();
  await expect(ui.editor).toContainText("6 * 7");
  await page.keyboard.press("Control+s");
  await page.getByRole("dialog").getByRole("button", { name: "Save" }).click();
  await ui.says("h1", /Two buyers.*Saved/);
  await ui.press("Run");
  await ui.press("To the end");
  await expect(ui.row(9)).toContainText("42");
  await ui.link("Lesson").click();
  await ui.press("Predict");
  await ui.press("It succeeds");
  await ui.says(".score", "Score: 1 of 1");
  await ui.link("Matrix").click();
  await expect(page.locator(".matrix td.occurs")).toHaveCount(7);
});
