import { expect, test } from "./fixtures.js";

test("a table is drawn along a chosen index, with locks on rows and between them", async ({
  page,
  ui,
}) => {
  const items = page.locator(".index-locks li:not([aria-hidden])");
  await ui.open("run?scenario=mysql/secondary-index-lookup.yaml");
  await ui.press("Go to step 5");
  await expect(items).toHaveText([
    /^barcode=A7, id=1 state=new\s*$/,
    /^gap\s*A X NEXT-KEY$/,
    /^barcode=B4, id=2 state=new\s*A X NEXT-KEY$/,
    /^gap\s*A X GAP\s*B waits: INSERT INTENTION$/,
    /^barcode=C9, id=3 state=lost\s*$/,
    /^barcode=D1, id=4 state=new\s*$/,
  ]);
  await ui.look();
  await page.getByLabel("in the order of", { exact: false }).first().selectOption("PRIMARY");
  await expect(items).toHaveCount(5);
  await expect(items.nth(1)).toHaveText(/^id=2 barcode=B4, state=new\s*A X RECORD$/);
  await expect(items.nth(4)).toContainText("uncommitted");
  await ui.says(".xids", "until");
});

test("the lesson runs one schedule on both engines", async ({ page, ui }) => {
  await ui.open("lesson?section=7");
  await ui.press("To the end");
  await expect(ui.row(6)).toContainText("40001");
  await ui.press("MySQL");
  await ui.says(".story", "Anomaly: lost update");
  await expect(ui.button("Repeatable read")).toHaveAttribute("aria-pressed", "true");
  await ui.look();
  await ui.press("Serializable");
  await expect(ui.row(6)).toContainText("Deadlock found");
  await ui.press("Reset");
  await expect(ui.button("Repeatable read")).toHaveAttribute("aria-pressed", "true");
  await ui.link("Next: what each level prevents").click();
  await expect(page.locator(".matrix td.occurs")).toHaveCount(7);
});
