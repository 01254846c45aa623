// A table in the order of a chosen index, with each lock on its row or between two rows.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { groupBy, type Playback } from "../trace/playback";
import type { Index, IndexEntry, Lock, State } from "../schema";
import { classes, clip, Icon, plural, Who } from "./parts";

const isOnGap = ({ kind }: Lock): boolean =>
  kind === "gap" || kind === "insert intention" || kind === "next-key";

const isOnEntry = ({ kind }: Lock): boolean => kind !== "gap" && kind !== "insert intention";

function Holders({ playback, locks }: { playback: Playback; locks: Lock[] }): JSX.Element {
  return (
    <span class="holders">
      {locks.map((lock) => (
        <span
          key={lock.id}
          class={classes("row-lock", !lock.granted && "waits")}
          title={lock.sentence ?? undefined}
        >
          <Icon name={lock.granted ? "lock" : "wait"} />
          <Who playback={playback} name={lock.session} />{" "}
          <small>
            {!lock.granted && "waits: "}
            {lock.mode}
          </small>
        </span>
      ))}
    </span>
  );
}

function Gap({
  playback,
  locks,
  before,
  after,
}: {
  playback: Playback;
  locks: Lock[];
  before: IndexEntry | undefined;
  after: IndexEntry | undefined;
}): JSX.Element {
  if (locks.length === 0) return <li class="gap" aria-hidden="true" />;
  const words =
    before && after ? "gap" : before ? "gap to the end" : after ? "gap from the start" : "all";
  return (
    <li class="gap locked">
      <i>{words}</i>
      <Holders playback={playback} locks={locks} />
    </li>
  );
}

function Along({
  playback,
  index,
  locks,
}: {
  playback: Playback;
  index: Index;
  locks: Lock[];
}): JSX.Element {
  const at = (entry?: IndexEntry): Lock[] =>
    locks.filter((lock) => lock.index === index.index && lock.key === (entry?.key ?? null));
  return (
    <ol aria-label={`${index.table}, in the order of ${index.index}`}>
      {[...index.entries, undefined].map((entry, place) => [
        <Gap
          key={`gap ${place}`}
          playback={playback}
          locks={at(entry).filter(isOnGap)}
          before={index.entries[place - 1]}
          after={entry}
        />,
        entry && (
          <li
            key={place}
            class={classes("index-entry", entry.state, at(entry).some(isOnEntry) && "locked")}
          >
            <span>
              <b>{clip(entry.key, 80)}</b> <code>{clip(entry.rest, 80)}</code>{" "}
              {entry.state !== "committed" && <i>{entry.state}</i>}
            </span>
            <Holders playback={playback} locks={at(entry).filter(isOnEntry)} />
          </li>
        ),
      ])}
    </ol>
  );
}

/** Until the reader chooses, it shows where someone waits; or else a secondary index with locks. */
function Table(props: { playback: Playback; indexes: Index[]; locks: Lock[] }): JSX.Element {
  const { playback, indexes, locks } = props;
  const [name, choose] = useState<string>();
  const count = (index: Index): number => locks.filter((lock) => lock.index === index.index).length;
  const wanted = name ?? locks.find((lock) => !lock.granted)?.index;
  const index =
    indexes.find((each) => each.index === wanted) ??
    indexes.filter((each) => count(each) > 0).at(-1) ??
    indexes[0];
  return (
    <div class="index-locks">
      <label>
        <b>{index?.table}</b>, in the order of{" "}
        <select value={index?.index} onChange={(event) => choose(event.currentTarget.value)}>
          {indexes.map((each) => (
            <option key={each.index} value={each.index}>
              {each.index} ({plural(count(each), "lock")})
            </option>
          ))}
        </select>
      </label>
      {index && <Along playback={playback} index={index} locks={locks} />}
    </div>
  );
}

export function IndexLocks({ playback, state }: { playback: Playback; state: State }): JSX.Element {
  const indexes = (state.indexes ?? []).flatMap((id) => playback.trace.indexes?.[id - 1] ?? []);
  const locks = playback.locks([...state.held, ...state.waits.map((wait) => wait.request)]);
  return (
    <>
      {[...groupBy(indexes, (index) => index.table)].map(([table, own]) => (
        <Table
          key={table}
          playback={playback}
          indexes={own}
          locks={locks.filter((lock) => lock.table === table && lock.index !== undefined)}
        />
      ))}
    </>
  );
}
