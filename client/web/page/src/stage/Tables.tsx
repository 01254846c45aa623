// The tables as committed, with what open transactions have changed, and locks on their rows.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Chain, type Film, groupBy } from "../trace/film";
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
function gatherTables(film: Film): Table[] {
  const chains = groupBy(film.chains, (chain) => chain.table);
  const sheets = new Map(film.trace.sheets?.map((sheet) => [sheet.name, sheet]));
  const locked = (film.trace.locks ?? []).flatMap((lock) =>
    lock.table !== null && sheets.has(lock.table) ? lock.table : [],
  );
  return [...new Set([...chains.keys(), ...locked, ...sheets.keys()])].map((name) => {
    const sheet = sheets.get(name);
    const written = chains.get(name) ?? [];
    const columns = sheet?.columns ?? written[0]?.versions[0]?.columns ?? [];
    const lines: Line[] = [
      ...written.map((chain) => ({
        chain,
        key: chain.key,
        values: valuesOf(chain.versions[0], columns) ?? [],
      })),
      ...(sheet?.unwritten ?? []),
    ].sort((a, b) => collator.compare(a.values.join(" "), b.values.join(" ")));
    return {
      name,
      columns,
      lines,
      unlisted: sheet ? Math.max(sheet.unwritten_count - sheet.unwritten.length, 0) : 0,
    };
  });
}

function lineAt(film: Film, frame: number, table: Table, line: Line, locks: Lock[]): Shown {
  const { chain } = line;
  const newest = (standing: string): Version | undefined =>
    chain?.versions.findLast((each) => film.versionStanding(each, frame) === standing);
  const committed = newest("committed");
  return {
    line,
    committed: chain ? valuesOf(committed, table.columns) : line.values,
    initial: chain?.versions[0]?.operation === "initial" ? line.values : undefined,
    pending: newest("open"),
    locks: locks.filter((lock) =>
      lock.row === null ? line.key !== null && lock.key === line.key : lock.row === chain?.row,
    ),
    changedAt: committed ? film.versionAt(committed) : 0,
  };
}

function RowLock({ film, lock }: { film: Film; lock: Lock }): JSX.Element {
  return (
    <span class={classes("row-lock", !lock.granted && "waits")} title={lock.sentence ?? undefined}>
      <Icon name={lock.granted ? "lock" : "wait"} />
      <Who film={film} name={lock.session} /> <small>{lock.granted ? lock.mode : "waits"}</small>
    </span>
  );
}

function Row({ film, table, shown }: { film: Film; table: Table; shown: Shown }): JSX.Element {
  const { committed, initial, pending, locks } = shown;
  const next = valuesOf(pending, table.columns);
  const writer = pending?.transaction;
  return (
    <tr
      class={classes(
        typeof writer === "string" && `pending ${laneClass(film.lane(writer))}`,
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
          <RowLock key={lock.id} film={film} lock={lock} />
        ))}
      </td>
    </tr>
  );
}

function Grid({
  film,
  frame,
  table,
  locks,
}: {
  film: Film;
  frame: number;
  table: Table;
  locks: Lock[];
}): JSX.Element {
  const all = table.lines
    .map((line) => lineAt(film, frame, table, line, locks))
    .filter((each) => each.committed ?? each.pending);
  const interest = (each: Shown): number =>
    each.pending || each.locks.length > 0 ? film.last + 1 : each.changedAt;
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
              <Row key={index} film={film} table={table} shown={shown} />
            ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function Tables({ film, frame }: { film: Film; frame: number }): JSX.Element {
  const tables = useMemo(() => gatherTables(film), [film]);
  const state = film.state(frame);
  const locks = film
    .locks([...(state?.held ?? []), ...(state?.waits.map((wait) => wait.request) ?? [])])
    .filter((lock) => lock.kind === "row" || (lock.kind === "key" && !lock.granted));
  return (
    <Panel name="tables" title="Tables" hint="committed → uncommitted">
      {tables.slice(0, MAX_TABLES).map((table) => (
        <Grid
          key={table.name}
          film={film}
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
