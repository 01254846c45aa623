// The client under test, and the system's browsers.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const client = fileURLToPath(new URL("../../../../build/isolate", import.meta.url));

export const serverOptions = process.env.PG_CONFIG ? ["--pg-config", process.env.PG_CONFIG] : [];

const find = (program) =>
  execFileSync("sh", ["-c", `command -v ${program} || true`], { encoding: "utf8" }).trim();

/** With no names to look up, it calls nobody. */
export const firefoxOptions = {
  executablePath: process.env.FIREFOX ?? find("firefox-esr"),
  firefoxUserPrefs: { "network.dns.disabled": true },
};

export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? find("chromium"),
  args: ["--disable-gpu", "--disable-quic"],
};

/** With the path of a store, it starts from a copy of that. With a database, it uses -d. */
export async function startServer(store, database) {
  const directory = mkdtempSync(join(tmpdir(), "workbench-"));
  if (store) copyFileSync(store, join(directory, "workbench.db"));
  const options = ["--port", "0", "--store", join(directory, "workbench.db"), ...serverOptions];
  if (database) options.push("-d", database);
  const child = spawn(client, ["serve", ...options], { stdio: ["ignore", "pipe", "inherit"] });
  const exit = once(child, "exit");
  const [address] = await Promise.race([once(createInterface(child.stdout), "line"), exit]);
  const { origin, searchParams } = new URL(address);
  return {
    address,
    origin,
    async call(name, input) {
      const headers = { Authorization: `Bearer ${searchParams.get("token")}` };
      const response = await fetch(`${origin}/api/${name}`, {
        method: "POST",
        headers,
        body: JSON.stringify(input),
      });
      return (await response.json()).result;
    },
    async stop() {
      child.kill();
      await exit;
      rmSync(directory, { recursive: true });
    },
  };
}
