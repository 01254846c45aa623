// Who holds which lock, and who waits for whom.

import type { JSX } from "preact";
import type { Playback } from "../trace/playback";
import type { Wait } from "../schema";
import { type Arrow, Diagram } from "./Diagram";
import { IndexLocks } from "./IndexLocks";
import { classes, Icon, Panel, plural, Scroller, Who } from "./parts";

const MAX_LOCKS = 20;

export function WaitInWords({ playback, wait }: { playback: Playback; wait: Wait }): JSX.Element {
  const [request] = playback.locks([wait.request]);
  return (
    <>
      <Who playback={playback} name={wait.session} /> needs {request?.mode} on {request?.target}
      {playback.locks(wait.blocked_by).map((lock) => (
        <span key={lock.id}>
          ; <Who playback={playback} name={lock.session} />{" "}
          {lock.granted ? "took" : "asked first for"} {lock.mode}
          {lock.step !== null && ` at step ${lock.step}`}
        </span>
      ))}
      .
    </>
  );
}

/** Waits that lead to a session that is free drop out, until only cycles are left. */
function hasCycle(playback: Playback, waits: Wait[]): boolean {
  const left = waits.filter((wait) =>
    playback
      .locks(wait.blocked_by)
      .some(
        ({ session }) => session !== wait.session && waits.some((each) => each.session === session),
      ),
  );
  return left.length < waits.length ? hasCycle(playback, left) : left.length > 0;
}

function WaitFor({
  playback,
  waits,
  victim,
}: {
  playback: Playback;
  waits: Wait[];
  victim: string | null | undefined;
}): JSX.Element {
  const arrows = waits.flatMap((wait): Arrow[] => {
    const [request] = playback.locks([wait.request]);
    const blockers = new Set(playback.locks(wait.blocked_by).map((lock) => lock.session));
    const detail =
      request?.kind === "insert intention" ? "a gap" : (request?.key ?? request?.target ?? "");
    return [...blockers].map((to) => ({
      from: wait.session,
      to,
      label: "waits for",
      detail,
      look: victim ? "cycle" : "",
    }));
  });
  const nodes = [...new Set(arrows.flatMap((arrow) => [arrow.from, arrow.to]))]
    .sort((a, b) => playback.lane(a) - playback.lane(b))
    .map((name) => ({
      name,
      lane: playback.lane(name),
      ...(name === victim && { caption: "cancelled", look: "aborted" }),
    }));
  return <Diagram title="Wait-for graph" nodes={nodes} arrows={arrows} />;
}

export function Locks({ playback, frame }: { playback: Playback; frame: number }): JSX.Element {
  const state = playback.state(frame);
  const [deadlock] = playback.deadlocks(frame);
  const waits = deadlock?.cycle ?? state?.waits ?? [];
  const obstacles = new Set(state?.waits.flatMap((wait) => wait.blocked_by));
  const requests = playback.locks(state?.waits.map((wait) => wait.request) ?? []);
  // A lock that comes with no sentence is not worth one, unless it is in someone's way.
  const held = playback
    .locks(state?.held ?? [])
    .filter((lock) => lock.sentence !== null || obstacles.has(lock.id));
  const locks = [
    ...requests,
    ...held.sort((a, b) => Number(obstacles.has(b.id)) - Number(obstacles.has(a.id))),
  ];
  return (
    <Panel
      name="locks"
      title="Locks"
      hint={locks.length > MAX_LOCKS && `${plural(locks.length - MAX_LOCKS, "more lock")} left out`}
    >
      {waits.length > 0 && <WaitFor playback={playback} waits={waits} victim={deadlock?.victim} />}
      {!deadlock && hasCycle(playback, waits) && (
        <p>These waits form a cycle that the server has not broken.</p>
      )}
      {state && <IndexLocks playback={playback} state={state} />}
      {locks.length === 0 ? (
        <p class="empty">
          {playback.trace.locks ? "No lock is held." : "Locks were not kept for this run."}
        </p>
      ) : (
        <Scroller label="Locks held and wanted">
          <table>
            <thead>
              <tr>
                <th>Session</th>
                <th>Mode</th>
                <th>On</th>
                <th>Step</th>
                <th>Meaning</th>
              </tr>
            </thead>
            <tbody>
              {locks.slice(0, MAX_LOCKS).map((lock, index) => (
                <tr
                  key={index}
                  class={classes(
                    !lock.granted && "wanted",
                    state?.taken.includes(lock.id) && "fresh",
                  )}
                >
                  <td>
                    <Icon name={lock.granted ? "lock" : "wait"} />{" "}
                    <Who playback={playback} name={lock.session} /> {!lock.granted && "waits"}
                  </td>
                  <td>{lock.mode}</td>
                  <td>{lock.target}</td>
                  <td>{lock.step}</td>
                  <td class="hint">
                    {locks.find((each) => each.sentence === lock.sentence) === lock &&
                      lock.sentence}
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      )}
    </Panel>
  );
}
