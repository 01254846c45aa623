// The tables in one frame: the sheets that the server gave, with the chains of their written rows.

import type { Lock, TableContents, Value, Version } from "../schema";
import { type Chain, groupBy, type Playback } from "./playback";

/** A value is undefined where the row's version has no such column. */
export type Cells = (Value | undefined)[];

export interface Line {
  chain?: Chain;
  committed: Cells | undefined;
  /** As the set-up left it. */
  initial?: Cells;
  pending: Version | undefined;
  locks: Lock[];
}

export interface Table {
  name: string;
  columns: string[];
  lines: Line[];
  /** How many rows have no line. */
  unlisted: number;
  /** Those on rows that have no line. */
  otherLocks: Lock[];
  stale: boolean;
}

export function cellsOf(version: Version | undefined, columns: string[]): Cells | undefined {
  if (!version || version.operation === "delete") return undefined;
  return columns.map((column) => version.values[version.columns.indexOf(column)]);
}

function tableOf(
  playback: Playback,
  frame: number,
  sheet: TableContents,
  chains: Chain[],
  locks: Lock[],
): Table {
  const { name, columns, unwritten, held, stale = false } = sheet;
  const newest = (chain: Chain | undefined, standing: string): Version | undefined =>
    chain?.versions.findLast((each) => playback.versionStanding(each, frame) === standing);
  const truncation = newest(playback.truncations.get(recordedName(sheet)), "open");
  const lines: Line[] = [
    ...chains.map((chain) => {
      const [first] = chain.versions;
      const values = held?.[chain.row];
      return {
        chain,
        committed:
          values === undefined
            ? cellsOf(newest(chain, "committed"), columns)
            : (values ?? undefined),
        initial: first?.operation === "initial" ? cellsOf(first, columns) : undefined,
        pending: newest(chain, "open"),
        locks: locks.filter((lock) => lock.row === chain.row),
      };
    }),
    ...unwritten.map(({ values, key }) => ({
      committed: values,
      pending: truncation,
      locks: locks.filter((lock) => key !== null && lock.key === key),
    })),
  ].filter((line) => line.committed ?? cellsOf(line.pending, columns));
  // A row that is locked before it is written has its chain, but its lock does not say so yet.
  const placed = new Set(lines.flatMap((line) => line.locks));
  const otherLocks = locks.filter((lock) => {
    if (placed.has(lock)) return false;
    const line = lines.find(({ chain }) => chain?.key === lock.key);
    line?.locks.push(lock);
    return !line;
  });
  const unlisted = Math.max(sheet.unwritten_count - unwritten.length, 0);
  return { name, columns, lines, unlisted, otherLocks, stale };
}

const recordedName = ({ name, recorded_as }: TableContents): string => recorded_as ?? name;

/** A table that has no sheet has yet to be committed, or is gone. */
export function tablesAt(playback: Playback, frame: number): Table[] {
  const chains = groupBy(playback.chains, (chain) => chain.table);
  const state = playback.state(frame);
  const locks = playback
    .locks([...(state?.held ?? []), ...(state?.waits.map((wait) => wait.request) ?? [])])
    .filter(
      (lock) =>
        lock.kind === "row" ||
        (lock.index === "PRIMARY" && ["record", "next-key"].includes(lock.kind)) ||
        (lock.kind === "key" && !lock.granted),
    );
  const make = (sheet: TableContents): Table => {
    const own = chains.get(recordedName(sheet)) ?? [];
    const columns = sheet.columns.length > 0 ? sheet.columns : own[0]?.versions[0]?.columns;
    const names = [sheet.name, recordedName(sheet)];
    return tableOf(
      playback,
      frame,
      { ...sheet, columns: columns ?? [] },
      own,
      locks.filter((lock) => names.includes(lock.table ?? "")),
    );
  };
  const sheets = playback.sheets(frame);
  const known = new Set(sheets.map(recordedName));
  const coming = [...chains]
    .filter(([name]) => !known.has(name))
    .map(([name, own]) => {
      const held = Object.fromEntries(own.map(({ row }) => [row, null]));
      return make({ name, columns: [], unwritten: [], unwritten_count: 0, held });
    })
    .filter(({ lines }) => lines.length > 0);
  return [...sheets.map(make), ...coming];
}

/** With the name that its table has in one frame. */
export type NamedChain = Chain & { tableName: string };

/** No version says that its table was dropped or rewritten, so the sheets tell whose time it is. */
export function chainsAt(playback: Playback, frame: number): NamedChain[] {
  const sheets = groupBy(playback.sheets(frame), recordedName);
  const everRead = new Set(playback.trace.sheets?.map(recordedName));
  return playback.chains.flatMap((chain) => {
    const sheet = sheets.get(chain.table)?.find(({ held }) => held?.[chain.row] !== null);
    const gone = !sheet && everRead.has(chain.table);
    const pending = chain.versions.some((each) => playback.versionStanding(each, frame) === "open");
    return gone && !pending ? [] : { ...chain, tableName: sheet?.name ?? chain.table };
  });
}
