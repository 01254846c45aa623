// The edges that a frame is about. Each gets a letter, which ties together its arrow in the graph,
// its two statements in the timeline, and its line in the explanation.

import { useMemo } from "preact/hooks";
import type { Playback } from "./playback";
import type { Edge, Failure, Finding } from "../schema";

export interface Highlight {
  finding?: Finding;
  failure?: Failure;
  edges: Edge[];
  letters: Map<Edge, string>;
}

/** The rw edges into and out of the pivot, among the transactions that the failure names. */
function structure(playback: Playback, failure: Failure): Edge[] {
  const among = playback.edges.filter(
    (edge) =>
      edge.kind === "rw" &&
      failure.transactions.includes(edge.from) &&
      failure.transactions.includes(edge.to),
  );
  const into = among.find((edge) => edge.to === failure.pivot);
  const out = among.find((edge) => edge.from === failure.pivot);
  return [into, out].flatMap((edge) => edge ?? []);
}

/** Capitals that are no session's name; after those, numbers. */
function lettered(playback: Playback, edges: Edge[]): Map<Edge, string> {
  const free = "ABCDEFGHIJKLMNOPQRSTUVWXYZ".split("").filter((each) => playback.lane(each) < 0);
  return new Map(edges.map((edge, index) => [edge, free[index] ?? String(index + 1)]));
}

/** The same object for as long as it is about the same thing. */
export function useHighlight(playback: Playback, frame: number): Highlight {
  const { anomalies, notes, failures } = playback.trace;
  const failure = playback.reached(failures, frame).at(-1);
  const finding =
    playback.reached(anomalies, frame).at(-1) ?? playback.reached(notes, frame).at(-1);
  return useMemo(() => {
    const edges =
      finding?.edges.flatMap((id) => playback.edge(id) ?? []) ??
      (failure ? structure(playback, failure) : []);
    return { finding, failure, edges, letters: lettered(playback, edges) };
  }, [playback, finding, failure]);
}

/** Where a cycle passes from one transaction to another that is judged as one unit with it. */
export function unitLinks({ finding, edges }: Highlight): [string, string][] {
  return (finding ? edges : []).flatMap((edge, index): [string, string][] => {
    const next = edges[(index + 1) % edges.length]?.from ?? edge.to;
    return next === edge.to ? [] : [[edge.to, next]];
  });
}
