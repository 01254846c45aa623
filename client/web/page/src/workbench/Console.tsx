// SQL of the reader's own, which joins the schedule after the step on show.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Panel } from "../view/parts";
import type { Playback } from "../trace/playback";

function newName(sessions: string[]): string {
  let number = sessions.length + 1;
  while (sessions.includes(`T${number}`)) number++;
  return `T${number}`;
}

export function Console({
  playback,
  frame,
  send,
}: {
  playback: Playback;
  frame: number;
  send: (session: string, sql: string) => void;
}): JSX.Element {
  const { sessions } = playback.trace;
  const fresh = newName(sessions);
  const [wanted, setSession] = useState(fresh);
  const [sql, setSql] = useState("");
  const [lastSent, setLastSent] = useState("");
  const session = sessions.includes(wanted) ? wanted : fresh;
  const waiting = playback.waiting(frame).some((step) => step.session === session);
  const ready = sql.trim() !== "" && !waiting;
  // The program sends these by itself, and nothing can be put between them.
  const next = playback.sentStep(frame + 1);
  const retrying = next !== undefined && (next.repeats ?? next.undoes) !== null;
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!ready) return;
    setSession(session);
    send(session, sql.trim());
    setLastSent(sql);
    setSql("");
  };
  return (
    <Panel
      name="console"
      title="Console"
      hint={
        waiting
          ? `${session} is waiting, and can send nothing now`
          : retrying
            ? `Your SQL runs once ${next.session} has retried`
            : "Your SQL runs at this point of the schedule"
      }
    >
      <form class="buttons" onSubmit={submit}>
        <select
          aria-label="Session"
          value={session}
          onChange={(event) => setSession(event.currentTarget.value)}
        >
          {[...sessions, fresh].map((name) => (
            <option key={name} value={name}>
              {name === fresh ? `${name} (new)` : name}
            </option>
          ))}
        </select>
        <textarea
          aria-label="SQL to send"
          rows={sql.split("\n", 6).length}
          spellcheck={false}
          placeholder={`select * from ${playback.trace.sheets?.[0]?.name ?? "…"}`}
          value={sql}
          onInput={(event) => setSql(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && !event.shiftKey) submit(event);
            else if (event.key === "ArrowUp" && sql === "") setSql(lastSent);
          }}
        />
        <button type="submit" disabled={!ready}>
          Send
        </button>
      </form>
    </Panel>
  );
}
