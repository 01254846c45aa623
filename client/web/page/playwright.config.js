import { firefoxOptions, launchOptions } from "./test/server.js";

// A theme changes only colours and a width only the layout, so two projects cover both of each.
const projects = [
  {
    name: "1440-light",
    use: { viewport: { width: 1440, height: 900 }, colorScheme: "light" },
    testIgnore: ["firefox.spec.js"],
  },
  {
    name: "375-dark",
    use: { viewport: { width: 375, height: 900 }, colorScheme: "dark" },
    // The order of events is the same at any width and in any theme.
    testIgnore: ["races.spec.js", "work.spec.js", "firefox.spec.js"],
  },
  {
    name: "firefox",
    testMatch: ["firefox.spec.js"],
    use: {
      browserName: "_bidiFirefox",
      launchOptions: firefoxOptions,
      permissions: [],
      viewport: { width: 1024, height: 768 },
      database: process.env.DATABASE,
    },
  },
];

export default {
  testDir: "test",
  outputDir: "../../../build/page/tests",
  reporter: "list",
  workers: 2,
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    launchOptions,
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
    permissions: ["clipboard-read", "clipboard-write"],
  },
  projects,
};
