// Every test has a real server. It fails on any console error, and look() also fails on an axe
// violation or a sideways scroll.

import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";
import { startServer } from "./server.js";

export { expect };

export const WRITE_SKEW = "run?scenario=hermitage/write-skew.sql";
export const LOST_UPDATE = "run?scenario=hermitage/lost-update.sql";

export const test = base.extend({
  database: [undefined, { scope: "worker", option: true }],
  server: [
    async ({ database }, use) => {
      const server = await startServer(undefined, database);
      await use(server);
      await server.stop();
    },
    { scope: "worker" },
  ],
  complaints: [
    async ({ page }, use) => {
      const complaints = [];
      page.on(
        "console",
        (message) => message.type() === "error" && complaints.push(message.text()),
      );
      page.on("pageerror", (error) => complaints.push(error.message));
      await use(complaints);
      expect(complaints).toEqual([]);
    },
    { auto: true },
  ],
  ui: async ({ page, server }, use) => {
    const button = (name) => page.getByRole("button", { name, exact: true });
    const link = (name) => page.getByRole("link", { name, exact: true });
    const row = (number) => page.locator(`.row[data-step="${number}"]`);
    const editor = page.getByRole("textbox", { name: "Scenario text" });
    const settled = () => expect(page.locator("[aria-busy=true]")).toHaveCount(0);
    await use({
      button,
      link,
      row,
      editor,
      settled,
      open: (address) => page.goto(`${server.address}#/${address}`),
      press: (name) => button(name).click(),
      says: (selector, text) => expect(page.locator(selector).first()).toContainText(text),
      /** Keeps the page's calls of an operation from the server, until the result is called. */
      async hold(operation) {
        let release;
        const released = new Promise((resolve) => (release = resolve));
        await page.route(`**/api/${operation}`, async (route) => {
          await released;
          await route.continue();
        });
        return release;
      },
      async append(text) {
        await editor.click();
        await page.keyboard.press("Control+End");
        await page.keyboard.insertText(text);
      },
      async send(sql) {
        await this.type(page.getByLabel("SQL to send"), sql);
        await button("Send").click();
      },
      async type(field, text) {
        await field.click();
        await page.keyboard.insertText(text);
      },
      async tool(number, name) {
        await settled();
        await row(number).locator(".card").hover();
        await button(name).click();
      },
      async drag(number, to) {
        await settled();
        await row(to).scrollIntoViewIfNeeded();
        await row(number).locator(".card").hover();
        await row(number).locator(".handle").hover();
        await page.mouse.down();
        const { x, y, width, height } = await row(to).boundingBox();
        await page.mouse.move(x + width / 2, y + height / 2, { steps: 3 });
        await page.mouse.up();
      },
      async look() {
        await settled();
        const { violations } = await new AxeBuilder({ page })
          .setLegacyMode()
          .options({ resultTypes: ["violations"] })
          .analyze();
        expect(
          violations.flatMap(({ id, nodes }) =>
            nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
          ),
        ).toEqual([]);
        expect(
          await page.evaluate(() => document.documentElement.scrollWidth - innerWidth),
        ).toBeLessThanOrEqual(0);
      },
    });
  },
});
