// Each written row's chain of versions, through the eyes of one transaction.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Chain, Film } from "../trace/film";
import type { Spotlight } from "../trace/spotlight";
import type { Statement, Version } from "../schema";
import { classes, Datum, laneClass, Panel, plural, Who } from "./parts";

const MAX_CHAINS = 5;
const MAX_VERSIONS = 5;
const MAX_COLUMNS = 3;

interface View {
  film: Film;
  frame: number;
  /** The statement whose snapshot is looked through. */
  eye: Statement | undefined;
}

/** Why the version is out of the snapshot, or nothing if it is in. */
function obstacle({ film, frame }: View, eye: Statement, version: Version): string | undefined {
  const standing = film.versionStanding(version, frame);
  if (standing === "aborted") return "rolled back";
  if (version.transaction === null || version.transaction === eye.transaction) return undefined;
  if (standing === "open") return "not committed";
  const position = film.transaction(version.transaction)?.commit_position ?? Infinity;
  return position <= (eye.horizon ?? 0) ? undefined : "committed too late";
}

function Stamp({
  view,
  name,
  by,
}: {
  view: View;
  name: string;
  by: Version | undefined;
}): JSX.Element {
  const { film, frame } = view;
  const xid =
    by &&
    (film.identities?.versions?.[`${by.row}.${by.version}`] ??
      film.identities?.transactions?.[by.transaction ?? ""]?.xid);
  return (
    <span class={classes("stamp", by && film.versionStanding(by, frame) === "aborted" && "undone")}>
      {name} <b>{by ? xid : "–"}</b>{" "}
      {by &&
        (by.transaction === null ? !xid && "set-up" : <Who film={film} name={by.transaction} />)}
    </span>
  );
}

function Card(props: {
  view: View;
  version: Version;
  successor: Version | undefined;
  columns: string[];
  seen: boolean;
}): JSX.Element {
  const { view, version, successor, columns, seen } = props;
  const { film, frame, eye } = view;
  const standing = film.versionStanding(version, frame);
  const plain = {
    open: "not committed",
    aborted: "rolled back",
    committed: "committed",
    "not begun": "",
  }[standing];
  return (
    <li
      class={classes(
        "version",
        standing,
        eye && (seen ? `seen ${laneClass(film.lane(eye.transaction))}` : "unseen"),
      )}
    >
      <span class="values">
        {version.operation === "delete" ? (
          <b>deleted</b>
        ) : (
          columns.map((column) => (
            <span key={column} class="field">
              {column}{" "}
              <b>
                <Datum value={version.values[version.columns.indexOf(column)]} />
              </b>
            </span>
          ))
        )}
      </span>
      <span class="stamps">
        <Stamp view={view} name={version.operation === "delete" ? "by" : "xmin"} by={version} />
        {version.operation !== "delete" && <Stamp view={view} name="xmax" by={successor} />}
      </span>
      <span class="sight">
        {!eye
          ? plain
          : seen
            ? `${eye.transaction} sees this`
            : `hidden: ${obstacle(view, eye, version) ?? "replaced"}`}
      </span>
    </li>
  );
}

/** The columns that change; if none does, the first. */
function telling(chain: Chain): string[] {
  const changed = [
    ...new Set(
      chain.versions.flatMap((version) => (version.operation === "update" ? version.changed : [])),
    ),
  ];
  return (changed.length > 0 ? changed : (chain.versions[0]?.columns ?? [])).slice(0, MAX_COLUMNS);
}

function Links({ view, chain }: { view: View; chain: Chain }): JSX.Element {
  const { film, frame, eye } = view;
  const versions = chain.versions.filter((version) => film.versionAt(version) <= frame);
  const seen = eye && versions.findLast((version) => obstacle(view, eye, version) === undefined);
  const shown = versions.filter(
    (version, index) => version === seen || index >= versions.length - MAX_VERSIONS,
  );
  const columns = telling(chain);
  return (
    <div class="chain">
      <div class="row-name">
        <code>{chain.key}</code>
        <span class="hint">{chain.table}</span>
        {shown.length < versions.length && (
          <span class="hint">{versions.length - shown.length} older left out</span>
        )}
      </div>
      <ol>
        {shown.map((version) => (
          <Card
            key={version.version}
            {...{ view, version, columns }}
            seen={version === seen}
            successor={versions.findLast((each) => each.previous === version.version)}
          />
        ))}
      </ol>
    </div>
  );
}

function Bounds({ film, statement }: { film: Film; statement: Statement }): JSX.Element {
  const [xmin, xmax, running] = film.identities?.snapshots?.[statement.id]?.split(":") ?? [];
  const sees = statement.sees.length > 3 ? ["…", ...statement.sees.slice(-3)] : statement.sees;
  return (
    <span>
      snapshot from step {statement.snapshot_step}:{" "}
      {sees.length > 0 ? `includes ${sees.join(", ")}` : "the set-up only"}
      {xmin && (
        <code>
          xmin {xmin}, xmax {xmax}
          {running && `, running ${running}`}
        </code>
      )}
    </span>
  );
}

/** Rows on a cycle, then those written last; in a fixed order, so that they stay put. */
function selectChains(film: Film, frame: number, light: Spotlight): [Chain[], number] {
  const ranked = film.chains.flatMap((chain) => {
    const newest = chain.versions.findLast((version) => film.versionAt(version) <= frame);
    const bonus = light.edges.some((edge) => edge.row === chain.row) ? film.last : 0;
    return newest ? [{ chain, rank: film.versionAt(newest) + bonus }] : [];
  });
  const best = ranked.sort((a, b) => b.rank - a.rank).slice(0, MAX_CHAINS);
  return [
    best.map(({ chain }) => chain).sort((a, b) => a.row - b.row),
    ranked.length - best.length,
  ];
}

export function Versions({
  film,
  frame,
  light,
}: {
  film: Film;
  frame: number;
  light: Spotlight;
}): JSX.Element {
  const [pinned, pin] = useState<string>();
  const { sessions } = film.trace;
  const watcher =
    pinned !== undefined && sessions.includes(pinned) ? pinned : film.mover(frame)?.session;
  const eyeOf = (session: string | undefined): Statement | undefined => {
    const transaction = session === undefined ? undefined : film.transactionOf(session, frame);
    return transaction && film.snapshot(transaction.name, frame);
  };
  const view = { film, frame, eye: eyeOf(watcher) };
  const [chains, omitted] = selectChains(film, frame, light);
  return (
    <Panel
      name="versions"
      title="Row versions"
      hint="Hatched where the chosen transaction cannot see"
    >
      <div class="eyes" role="group" aria-label="Whose snapshot to look through">
        {sessions.map((session, lane) => {
          const statement = eyeOf(session);
          return (
            <button
              key={session}
              type="button"
              class={laneClass(lane)}
              aria-pressed={session === watcher}
              onClick={() => pin(session === pinned ? undefined : session)}
            >
              <Who film={film} name={film.transactionOf(session, frame)?.name ?? session} />
              {statement ? (
                <Bounds film={film} statement={statement} />
              ) : (
                <span>no snapshot yet</span>
              )}
            </button>
          );
        })}
      </div>
      {chains.map((chain) => (
        <Links key={chain.row} view={view} chain={chain} />
      ))}
      {chains.length === 0 && <p class="empty">No row has been written.</p>}
      {omitted > 0 && <p class="hint">And {plural(omitted, "more row")}.</p>}
    </Panel>
  );
}
