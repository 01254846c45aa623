// Each written row's chain of versions, as one transaction sees it.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Chain, Playback } from "../trace/playback";
import type { Highlight } from "../trace/highlight";
import { type Sight, sightOf, viewerOf } from "../trace/sight";
import { chainsAt, type NamedChain } from "../trace/tables";
import type { Statement, Version } from "../schema";
import { classes, Datum, laneClass, Panel, plural, Who } from "./parts";

const MAX_CHAINS = 5;
const MAX_VERSIONS = 5;
const MAX_COLUMNS = 3;

interface View {
  playback: Playback;
  frame: number;
  /** The statement whose snapshot is looked through. */
  viewer: Statement | undefined;
}

function Xid({
  view,
  name,
  by,
}: {
  view: View;
  name: string;
  by: Version | undefined;
}): JSX.Element {
  const { playback, frame } = view;
  const xid =
    by &&
    (playback.identities?.versions?.[`${by.row}.${by.version}`] ??
      playback.identities?.transactions?.[by.transaction ?? ""]?.xid);
  return (
    <span
      class={classes("xid", by && playback.versionStanding(by, frame) === "aborted" && "undone")}
    >
      {name} <b>{by ? xid : "–"}</b>{" "}
      {by &&
        (by.transaction === null ? (
          !xid && "set-up"
        ) : (
          <Who playback={playback} name={by.transaction} />
        ))}
    </span>
  );
}

function Card(props: {
  view: View;
  version: Version;
  successor: Version | undefined;
  columns: string[];
  sight: Sight | undefined;
}): JSX.Element {
  const { view, version, successor, columns, sight } = props;
  const seen = version === sight?.seen;
  const { playback, frame, viewer } = view;
  const standing = playback.versionStanding(version, frame);
  const [made, ended] = playback.trace.postgresql > 0 ? ["xmin", "xmax"] : ["by", "until"];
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
        viewer && (seen ? `seen ${laneClass(playback.lane(viewer.transaction))}` : "unseen"),
      )}
    >
      <span class="values">
        {version.operation === "delete" ? (
          <b>deleted</b>
        ) : (
          (columns.some((column) => version.columns.includes(column)) ? columns : version.columns)
            .filter((column) => version.columns.includes(column))
            .slice(0, MAX_COLUMNS)
            .map((column) => (
              <span key={column} class="field">
                {column}{" "}
                <b>
                  <Datum value={version.values[version.columns.indexOf(column)]} />
                </b>
              </span>
            ))
        )}
      </span>
      <span class="xids">
        <Xid view={view} name={version.operation === "delete" ? "by" : made} by={version} />
        {version.operation !== "delete" && <Xid view={view} name={ended} by={successor} />}
      </span>
      <span class="sight">
        {!viewer
          ? plain
          : seen
            ? `${viewer.transaction} sees this`
            : `hidden: ${sight?.obstacle(version) ?? ""}`}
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

function Links({ view, chain }: { view: View; chain: NamedChain }): JSX.Element {
  const { playback, frame, viewer } = view;
  const versions = chain.versions.filter((version) => playback.versionAt(version) <= frame);
  const sight = viewer && sightOf(playback, frame, viewer, chain);
  const shown = versions.filter(
    (version, index) => version === sight?.seen || index >= versions.length - MAX_VERSIONS,
  );
  const columns = telling(chain);
  return (
    <div class="chain">
      <div class="row-name">
        <code>{chain.key}</code>
        <span class="hint">{chain.tableName}</span>
        {shown.length < versions.length && (
          <span class="hint">{versions.length - shown.length} older left out</span>
        )}
      </div>
      <ol>
        {shown.map((version) => (
          <Card
            key={version.version}
            {...{ view, version, columns, sight }}
            successor={versions.findLast((each) => each.previous === version.version)}
          />
        ))}
      </ol>
    </div>
  );
}

function Bounds({
  playback,
  statement,
}: {
  playback: Playback;
  statement: Statement;
}): JSX.Element {
  const [xmin, xmax, running] = playback.identities?.snapshots?.[statement.id]?.split(":") ?? [];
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
function selectChains(
  playback: Playback,
  frame: number,
  highlight: Highlight,
): [NamedChain[], number] {
  const ranked = chainsAt(playback, frame).flatMap((chain) => {
    const newest = chain.versions.findLast((version) => playback.versionAt(version) <= frame);
    const bonus = highlight.edges.some((edge) => edge.row === chain.row) ? playback.last : 0;
    return newest ? [{ chain, rank: playback.versionAt(newest) + bonus }] : [];
  });
  const best = ranked.sort((a, b) => b.rank - a.rank).slice(0, MAX_CHAINS);
  return [
    best.map(({ chain }) => chain).sort((a, b) => a.row - b.row),
    ranked.length - best.length,
  ];
}

export function Versions({
  playback,
  frame,
  highlight,
}: {
  playback: Playback;
  frame: number;
  highlight: Highlight;
}): JSX.Element {
  const [pinned, pin] = useState<string>();
  const { sessions } = playback.trace;
  const watcher =
    pinned !== undefined && sessions.includes(pinned) ? pinned : playback.sentStep(frame)?.session;
  const viewer = watcher === undefined ? undefined : viewerOf(playback, frame, watcher);
  const view = { playback, frame, viewer };
  const [chains, omitted] = selectChains(playback, frame, highlight);
  return (
    <Panel
      name="versions"
      title="Row versions"
      hint="Hatched where the chosen transaction cannot see"
    >
      <div class="snapshots" role="group" aria-label="Whose snapshot to look through">
        {sessions.map((session, lane) => {
          const statement = viewerOf(playback, frame, session);
          return (
            <button
              key={session}
              type="button"
              class={laneClass(lane)}
              aria-pressed={session === watcher}
              onClick={() => pin(session === pinned ? undefined : session)}
            >
              <Who
                playback={playback}
                name={playback.transactionOf(session, frame)?.name ?? session}
              />
              {statement ? (
                <Bounds playback={playback} statement={statement} />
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
      {[...playback.truncations.values()].map(({ table, versions }) => {
        const by = versions.findLast(
          (each) => playback.versionStanding(each, frame) === "committed",
        );
        return (
          by?.operation === "delete" && (
            <p key={table}>
              Step {by.step} truncated <code>{table}</code>. No snapshot sees the rows that it had.
            </p>
          )
        );
      })}
      {chains.length === 0 && playback.truncations.size === 0 && (
        <p class="empty">No row has been written.</p>
      )}
      {omitted > 0 && <p class="hint">And {plural(omitted, "more row")}.</p>}
    </Panel>
  );
}
