// For test/test_workbench_panels.py: what Tables and Row versions hold in each frame of the traces
// on standard input. It runs the page's own code, with no browser.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const [{ text }] = buildSync({
  stdin: {
    contents: ["playback", "sight", "tables"].map((name) => `export * from "./${name}";`).join(""),
    resolveDir: fileURLToPath(new URL("../src/trace", import.meta.url)),
  },
  bundle: true,
  format: "esm",
  write: false,
}).outputFiles;
const { chainsAt, Playback, sightOf, tablesAt, viewerOf } = await import(
  `data:text/javascript,${encodeURIComponent(text)}`
);

function describe(playback, frame) {
  const step = playback.sentStep(frame);
  const viewer = step && viewerOf(playback, frame, step.session);
  const tables = tablesAt(playback, frame).map(({ name, columns, lines, unlisted, stale }) => {
    const rows = lines.flatMap(({ committed }) => (committed ? [committed] : []));
    const locked = lines.filter(({ locks }) => locks.length > 0).map((line) => line.committed);
    return [name, { columns, rows, locked, unlisted, stale }];
  });
  const versions = (viewer ? chainsAt(playback, frame) : []).flatMap((chain) => {
    const { seen } = sightOf(playback, frame, viewer, chain);
    return chain.versions
      .filter((version) => version.values.length > 0 && playback.versionAt(version) <= frame)
      .map((version) => ({ ...version, table: chain.tableName, seen: version === seen }));
  });
  const ended = step && playback.endedAt(step.number) === frame;
  return { step: step?.number, ended, tables: Object.fromEntries(tables), versions };
}

const panels = JSON.parse(readFileSync(0, "utf8")).map((trace) => {
  const playback = new Playback(trace);
  return playback.frames.map((_, frame) => describe(playback, frame));
});
process.stdout.write(JSON.stringify(panels));
