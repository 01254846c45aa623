// The client under test, and the system's Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const client = fileURLToPath(new URL("../../../../build/isolate", import.meta.url));

export const serverOptions = process.env.PG_CONFIG ? ["--pg-config", process.env.PG_CONFIG] : [];

export const launchOptions = {
  executablePath:
    process.env.CHROMIUM ??
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
};

/** With the path of a store, it starts from a copy of that. */
export async function startServer(store) {
  const directory = mkdtempSync(join(tmpdir(), "workbench-"));
  if (store) copyFileSync(store, join(directory, "workbench.db"));
  const options = ["--port", "0", "--store", join(directory, "workbench.db"), ...serverOptions];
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
