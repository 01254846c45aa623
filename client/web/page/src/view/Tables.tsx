// The tables as committed, with what open transactions have changed, and locks on their rows.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Chain, type Playback, groupBy } from "../trace/playback";
import type { Lock, Value, Version } from "../schema";
import { classes, Datum, Icon, laneClass, Panel, plural, Scroller, Who } from "./parts";

const MAX_TABLES = 4;
const MAX_ROWS = 10;

/** A row that is written at some time has a chain. */
interface Line {
  values: Value[];
  key: string | null;
  chain?: Chain;
}

interface Table {
  name: string;
  columns: string[];
  lines: Line[];
  unlisted: number;
}

interface Shown {
  line: Line;
  committed: Value[] | undefined;
  /** As the set-up left it. */
  initial: Value[] | undefined;
  pending: Version | undefined;
  locks: Lock[];
  changedAt: number;
}

const collator = new Intl.Collator("en", { numeric: true });

function valuesOf(version: Version | undefined, columns: string[]): Value[] | undefined {
  if (!version || version.operation === "delete") return undefined;
  return columns.map((column) => version.values[version.columns.indexOf(column)] ?? null);
}

/** Those that are written or locked come first. */
function gatherTables(playback: Playback): Table[] {
  const chains = groupBy(playback.chains, (chain) => chain.table);
  const byName = new Map(playback.trace.sheets?.map((contents) => [contents.name, contents]));
  const locked = (playback.trace.locks ?? []).flatMap((lock) =>
    lock.table !== null && byName.has(lock.table) ? lock.table : [],
  );
  return [...new Set([...chains.keys(), ...locked, ...byName.keys()])].map((name) => {
    const contents = byName.get(name);
    const written = chains.get(name) ?? [];
    const columns = contents?.columns ?? written[0]?.versions[0]?.columns ?? [];
    const lines: Line[] = [
      ...written.map((chain) => ({
        chain,
        key: chain.key,
        values: valuesOf(chain.versions[0], columns) ?? [],
      })),
      ...(contents?.unwritten ?? []),
    ].sort((a, b) => collator.compare(a.values.join(" "), b.values.join(" ")));
    return {
      name,
      columns,
      lines,
      unlisted: contents ? Math.max(contents.unwritten_count - contents.unwritten.length, 0) : 0,
    };
  });
}

function lineAt(playback: Playback, frame: number, table: Table, line: Line, locks: Lock[]): Shown {
  const { chain } = line;
  const newest = (standing: string): Version | undefined =>
    chain?.versions.findLast((each) => playback.versionStanding(each, frame) === standing);
  const committed = newest("committed");
  return {
    line,
    committed: chain ? valuesOf(committed, table.columns) : line.values,
    initial: chain?.versions[0]?.operation === "initial" ? line.values : undefined,
    pending: newest("open"),
    locks: locks.filter((lock) =>
      lock.row === null ? line.key !== null && lock.key === line.key : lock.row === chain?.row,
    ),
    changedAt: committed ? playback.versionAt(committed) : 0,
  };
}

function RowLock({ playback, lock }: { playback: Playback; lock: Lock }): JSX.Element {
  return (
    <span class={classes("row-lock", !lock.granted && "waits")} title={lock.sentence ?? undefined}>
      <Icon name={lock.granted ? "lock" : "wait"} />
      <Who playback={playback} name={lock.session} />{" "}
      <small>{lock.granted ? lock.mode : "waits"}</small>
    </span>
  );
}

function Row({
  playback,
  table,
  shown,
}: {
  playback: Playback;
  table: Table;
  shown: Shown;
}): JSX.Element {
  const { committed, initial, pending, locks } = shown;
  const next = valuesOf(pending, table.columns);
  const writer = pending?.transaction;
  return (
    <tr
      class={classes(
        typeof writer === "string" && `pending ${laneClass(playback.lane(writer))}`,
        pending && !next && "deleted",
      )}
    >
      {table.columns.map((_, index) => (
        <td key={index}>
          {committed && <Datum value={committed[index]} />}
          {next && (!committed || next[index] !== committed[index]) && (
            <ins>
              {committed ? " → " : index === 0 && "+ "}
              <Datum value={next[index]} />
            </ins>
          )}
          {committed && initial && !pending && initial[index] !== committed[index] && (
            <small class="hint was">
              {" "}
              was <Datum value={initial[index]} />
            </small>
          )}
        </td>
      ))}
      <td class="row-locks">
        {locks.map((lock) => (
          <RowLock key={lock.id} playback={playback} lock={lock} />
        ))}
      </td>
    </tr>
  );
}

function Grid({
  playback,
  frame,
  table,
  locks,
}: {
  playback: Playback;
  frame: number;
  table: Table;
  locks: Lock[];
}): JSX.Element {
  const all = table.lines
    .map((line) => lineAt(playback, frame, table, line, locks))
    .filter((each) => each.committed ?? each.pending);
  const interest = (each: Shown): number =>
    each.pending || each.locks.length > 0 ? playback.last + 1 : each.changedAt;
  const best = new Set([...all].sort((a, b) => interest(b) - interest(a)).slice(0, MAX_ROWS));
  const omitted = all.length - best.size + table.unlisted;
  return (
    <Scroller label={`Table ${table.name}`}>
      <table>
        <caption>
          {table.name}{" "}
          <span class="hint">
            {all.length === 0
              ? "no rows"
              : omitted > 0 && `${plural(omitted, "more row")} left out`}
          </span>
        </caption>
        <thead>
          <tr>
            {table.columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
            <th class="row-locks">row locks</th>
          </tr>
        </thead>
        <tbody>
          {all
            .filter((each) => best.has(each))
            .map((shown, index) => (
              <Row key={index} playback={playback} table={table} shown={shown} />
            ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function Tables({ playback, frame }: { playback: Playback; frame: number }): JSX.Element {
  const tables = useMemo(() => gatherTables(playback), [playback]);
  const state = playback.state(frame);
  const locks = playback
    .locks([...(state?.held ?? []), ...(state?.waits.map((wait) => wait.request) ?? [])])
    .filter((lock) => lock.kind === "row" || (lock.kind === "key" && !lock.granted));
  return (
    <Panel name="tables" title="Tables" hint="committed → uncommitted">
      {tables.slice(0, MAX_TABLES).map((table) => (
        <Grid
          key={table.name}
          playback={playback}
          frame={frame}
          table={table}
          locks={locks.filter((lock) => lock.table === table.name)}
        />
      ))}
      {tables.length === 0 && <p class="empty">There are no rows to show.</p>}
      {tables.length > MAX_TABLES && (
        <p class="hint">And {plural(tables.length - MAX_TABLES, "more table")}.</p>
      )}
    </Panel>
  );
}
