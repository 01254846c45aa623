// For "make bench BENCH=workbench": prints, as JSON, the milliseconds that each action took from
// its event until the frame that shows its result had been drawn; and the processor time
// of the page's thread for each, which other load on the machine hardly changes.

import { chromium } from "@playwright/test";
import { longScenario } from "./long.js";
import { launchOptions, startServer } from "./server.js";

/** Runs in the page. An action is a button's text, or a position of the scrubber. */
async function timeActions(actions) {
  const drawn = () =>
    new Promise((resolve) =>
      requestAnimationFrame(() => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = resolve;
        port2.postMessage(null);
      }),
    );
  const times = [];
  for (const action of actions) {
    const scrubber = document.querySelector("input[type=range]");
    const start = performance.now();
    if (typeof action === "number") {
      scrubber.value = action;
      scrubber.dispatchEvent(new Event("input"));
    } else
      [...document.querySelectorAll("button")]
        .find((each) => each.textContent.trim() === action)
        .click();
    // The page draws in a microtask that follows, and is busy from then until a run's answer is drawn.
    await null;
    while (document.querySelector("[aria-busy=true]")) await new Promise((go) => setTimeout(go));
    await drawn();
    times.push(performance.now() - start);
  }
  return times;
}

const repeat = (count, actions) => Array(count).fill(actions).flat();
const server = await startServer();
const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const time = async (address, actions) => {
    await page.goto("about:blank");
    await page.goto(`${server.address}#/run?${address}`);
    await page.locator(".run-view").waitFor();
    const devtools = await page.context().newCDPSession(page);
    const busy = async () =>
      (await devtools.send("Performance.getMetrics")).metrics.find(
        ({ name }) => name === "ThreadTime",
      ).value;
    await devtools.send("Performance.enable");
    const before = await busy();
    const wall = await page.evaluate(timeActions, actions);
    return { wall, processor: (1000 * ((await busy()) - before)) / actions.length };
  };
  const small = "scenario=hermitage/write-skew.sql";
  const remember = async (cycles) =>
    `run=${(await server.call("run", { text: longScenario({ cycles }) })).run}&at=300`;
  const [large, acyclic] = [await remember(true), await remember(false)];
  const scrub = Array.from({ length: 40 }, (_, index) => 300 + 5 * (index + 1));
  const times = {
    "A step of write skew": await time(
      small,
      repeat(2, [...repeat(8, "Step"), ...repeat(8, "Back")]),
    ),
    "Running it again at another level": await time(
      `${small}&at=end`,
      repeat(5, ["Serializable", "Read committed"]),
    ),
    "A step among 500, on 8 sessions": await time(large, repeat(20, "Step")),
    "Scrubbing those, five at a time": await time(large, scrub),
    "The same with no cycle, so that the graph changes": await time(acyclic, scrub),
  };
  console.log(JSON.stringify(times));
} finally {
  await browser.close();
  await server.stop();
}
