// The edges that a frame is about. Each gets a letter, which ties together its arrow in the graph,
// its two statements in the timeline, and its line in the explanation.

import { useMemo } from "preact/hooks";
import type { Film } from "./film";
import type { Edge, Failure, Finding } from "../schema";

export interface Spotlight {
  finding?: Finding;
  failure?: Failure;
  edges: Edge[];
  letters: Map<Edge, string>;
}

/** The rw edges into and out of the pivot, among the transactions that the failure names. */
function structure(film: Film, failure: Failure): Edge[] {
  const among = film.edges.filter(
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
function lettered(film: Film, edges: Edge[]): Map<Edge, string> {
  const free = "ABCDEFGHIJKLMNOPQRSTUVWXYZ".split("").filter((each) => film.lane(each) < 0);
  return new Map(edges.map((edge, index) => [edge, free[index] ?? String(index + 1)]));
}

/** The same object for as long as it is about the same thing. */
export function useSpotlight(film: Film, frame: number): Spotlight {
  const { anomalies, notes, failures } = film.trace;
  const failure = film.reached(failures, frame).at(-1);
  const finding = film.reached(anomalies, frame).at(-1) ?? film.reached(notes, frame).at(-1);
  return useMemo(() => {
    const edges =
      finding?.edges.flatMap((id) => film.edge(id) ?? []) ??
      (failure ? structure(film, failure) : []);
    return { finding, failure, edges, letters: lettered(film, edges) };
  }, [film, finding, failure]);
}

/** Where a cycle passes from one transaction to another that is judged as one unit with it. */
export function joints({ finding, edges }: Spotlight): [string, string][] {
  return (finding ? edges : []).flatMap((edge, index): [string, string][] => {
    const next = edges[(index + 1) % edges.length]?.from ?? edge.to;
    return next === edge.to ? [] : [[edge.to, next]];
  });
}
