// The tables as committed, with what open transactions have changed, and locks on their rows.

import type { JSX } from "preact";
import type { Playback } from "../trace/playback";
import { cellsOf, type Line, type Table, tablesAt } from "../trace/tables";
import type { Lock } from "../schema";
import { classes, Datum, Icon, laneClass, Panel, plural, Scroller, Who } from "./parts";

const MAX_TABLES = 4;
const MAX_ROWS = 10;

const collator = new Intl.Collator("en", { numeric: true });

/** A row keeps its place as it changes. */
const sortKey = ({ chain, committed }: Line): string =>
  (chain?.versions[0]?.values ?? committed ?? []).join(" ");

/** Rows that are waited for, then those on a cycle, those in use, and those written last. */
function interestIn(playback: Playback, frame: number): (line: Line) => number {
  const { anomalies, notes } = playback.trace;
  const contested = new Set(
    [...anomalies, ...notes].flatMap(({ edges }) => edges.map((id) => playback.edge(id)?.row)),
  );
  return ({ chain, pending, locks }) => {
    if (locks.some((lock) => !lock.granted)) return playback.last + 3;
    if (chain && contested.has(chain.row)) return playback.last + 2;
    if (pending ?? locks.length > 0) return playback.last + 1;
    const newest = chain?.versions.findLast((each) => playback.versionAt(each) <= frame);
    return newest ? playback.versionAt(newest) + 0.5 : 0;
  };
}

/** The most interesting, in the order in which they came. */
function best<Item>(items: Item[], count: number, interest: (item: Item) => number): Item[] {
  const ranked = items.map((item) => ({ item, rank: interest(item) }));
  const chosen = new Set(ranked.toSorted((a, b) => b.rank - a.rank).slice(0, count));
  return ranked.filter((each) => chosen.has(each)).map(({ item }) => item);
}

function RowLocks({ playback, locks }: { playback: Playback; locks: Lock[] }): JSX.Element {
  return (
    <td class="row-locks">
      {locks.map((lock) => (
        <span
          key={lock.id}
          class={classes("row-lock", !lock.granted && "waits")}
          title={lock.sentence ?? undefined}
        >
          <Icon name={lock.granted ? "lock" : "wait"} />
          <Who playback={playback} name={lock.session} />{" "}
          <small>{lock.granted ? lock.mode : "waits"}</small>
        </span>
      ))}
    </td>
  );
}

function Row({
  playback,
  columns,
  line,
}: {
  playback: Playback;
  columns: string[];
  line: Line;
}): JSX.Element {
  const { committed, initial, pending, locks } = line;
  const next = cellsOf(pending, columns);
  const writer = pending?.transaction;
  return (
    <tr
      class={classes(
        typeof writer === "string" && `pending ${laneClass(playback.lane(writer))}`,
        pending && !next && "deleted",
      )}
    >
      {columns.map((_, index) => (
        <td key={index}>
          {committed && <Datum value={committed[index]} />}
          {next?.[index] !== undefined && next[index] !== committed?.[index] && (
            <ins>
              {committed ? " → " : index === 0 && "+ "}
              <Datum value={next[index]} />
            </ins>
          )}
          {!pending && initial?.[index] !== undefined && initial[index] !== committed?.[index] && (
            <small class="hint was">
              {" "}
              was <Datum value={initial[index]} />
            </small>
          )}
        </td>
      ))}
      <RowLocks playback={playback} locks={locks} />
    </tr>
  );
}

function Grid({
  playback,
  table: { name, columns, lines, unlisted, otherLocks, stale },
  interest,
}: {
  playback: Playback;
  table: Table;
  interest: (line: Line) => number;
}): JSX.Element {
  const shown = best(lines, MAX_ROWS, interest).sort((a, b) =>
    collator.compare(sortKey(a), sortKey(b)),
  );
  const omitted = lines.length - shown.length + unlisted;
  const awaited = new Set(otherLocks.filter((lock) => !lock.granted).map((lock) => lock.key));
  const remarks = [
    stale && "could not be read at this step, and may have changed",
    !stale && lines.length + unlisted === 0 && "no rows",
    omitted > 0 && `${plural(omitted, "more row")} left out`,
  ];
  return (
    <Scroller label={`Table ${name}`}>
      <table>
        <caption>
          {name} <span class="hint">{remarks.filter(Boolean).join("; ")}</span>
        </caption>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
            <th class="row-locks">row locks</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((line, index) => (
            <Row key={index} playback={playback} columns={columns} line={line} />
          ))}
          {[...awaited].map((key) => (
            <tr key={key}>
              <td colSpan={columns.length}>{key ?? "another row"}</td>
              <RowLocks playback={playback} locks={otherLocks.filter((lock) => lock.key === key)} />
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function Tables({ playback, frame }: { playback: Playback; frame: number }): JSX.Element {
  const tables = tablesAt(playback, frame);
  const interest = interestIn(playback, frame);
  const shown = best(tables, MAX_TABLES, ({ lines, otherLocks }) =>
    otherLocks.length > 0
      ? Infinity
      : lines.reduce((most, line) => Math.max(most, interest(line)), 0),
  );
  return (
    <Panel name="tables" title="Tables" hint="committed → uncommitted">
      {shown.map((table) => (
        <Grid key={table.name} playback={playback} table={table} interest={interest} />
      ))}
      {tables.length === 0 && <p class="empty">There are no rows to show.</p>}
      {tables.length > MAX_TABLES && (
        <p class="hint">And {plural(tables.length - MAX_TABLES, "more table")}.</p>
      )}
    </Panel>
  );
}
