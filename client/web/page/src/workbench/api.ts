// The operations of client/ops/api.h, and the server's news.

import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { AssistantArguments } from "../assistant/operations";
import type { Job, Operations, Subject } from "../schema";

export const token = new URLSearchParams(location.search).get("token") ?? "";

export const LEVELS = ["read committed", "repeatable read", "serializable"] as const;

export const JOB_KINDS = ["explore", "shrink", "fix"] as const;

export type JobKind = Job["kind"];

type Nothing = Record<string, never>;

/** Of the operations that the page calls. Their results are in the schema. */
interface Arguments extends Record<JobKind, Subject>, AssistantArguments {
  list: Nothing;
  read: { scenario: string };
  check: { text: string; scenario?: string };
  compose: Subject;
  assemble: { setup: string; sessions: string[] };
  save: { name: string; text: string };
  import: { name: string; text: string };
  revisions: { scenario: string };
  delete: { scenario: string };
  undelete: { scenario: string };
  purge: { scenario: string };
  draft: { scenario: string; editor: string; text?: string; replaces?: string };
  drafts: { scenario: string };
  run: Subject;
  run_found: Subject;
  history: Nothing;
  recall: { run: number };
  report: { run: number };
  diff: { a: number; b: number };
  matrix: Nothing;
  inspect: { handle: number };
  open_runs: Nothing;
  job: { job: number };
  stop: { job: number };
  jobs: Nothing;
}

type Name = keyof Arguments;

/** With keepalive, the call outlives the page. */
export async function call<N extends Name>(
  name: N,
  input: Arguments[N],
  keepalive = false,
): Promise<Operations[N]> {
  const request = {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(input),
    keepalive,
  };
  const response = await fetch(`/api/${name}`, request).catch(() => {
    throw new Error(
      "The server does not answer. Start “isolate serve” again, and open the address that it prints.",
    );
  });
  const { result, error } = (await response.json()) as {
    result?: Operations[N];
    error?: string;
  };
  if (result === undefined) throw new Error(error);
  return result;
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

type Topic = "assistant" | "chat" | "library" | "history" | "jobs" | "open_runs" | "drafts";

const news = new EventTarget();
let source: EventSource | undefined;

// A browser allows few connections to one server, so a hidden tab gives up its own.
// A new stream begins by naming every topic that has ever changed, so nothing is missed.
function subscribe(): void {
  source?.close();
  if (document.hidden) return;
  source = new EventSource(`/events?token=${encodeURIComponent(token)}`);
  source.onmessage = (event) => news.dispatchEvent(new Event(event.data as string));
}
document.addEventListener("visibilitychange", subscribe);
subscribe();

export interface Answer<Result> {
  /** The last that came, perhaps to an earlier question. */
  result?: Result;
  /** Of this question. */
  error?: string;
  busy: boolean;
}

/** Calls whenever the input, the round or the topic changes. */
export function useCall<N extends Name>(
  name: N,
  input: Arguments[N],
  topic?: Topic,
  round = 0,
): Answer<Operations[N]> {
  const wording = JSON.stringify([name, input, round]);
  // Compared by identity: a question that is asked again has not been answered yet.
  const question = useMemo(() => JSON.parse(wording) as [N, Arguments[N]], [wording]);
  const [answer, setAnswer] = useState<{ result?: Operations[N]; error?: string; to?: object }>({});

  useLayoutEffect(() => {
    let sent = 0;
    let shown = 0;
    const ask = (): void => {
      const turn = ++sent;
      const show = (news: typeof answer): void => {
        if (turn < shown) return;
        shown = turn;
        setAnswer((old) => ({ result: old.result, ...news, to: question }));
      };
      call(question[0], question[1]).then(
        (result) => show({ result }),
        (error: unknown) => show({ error: messageOf(error) }),
      );
    };
    ask();
    if (topic) news.addEventListener(topic, ask);
    return () => {
      shown = Infinity;
      if (topic) news.removeEventListener(topic, ask);
    };
  }, [question, topic]);
  const busy = answer.to !== question;
  return { result: answer.result, error: busy ? undefined : answer.error, busy };
}
