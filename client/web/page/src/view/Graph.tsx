// The dependency graph so far. An arrow leads to its two statements.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Playback, groupBy } from "../trace/playback";
import { unitLinks, type Highlight } from "../trace/highlight";
import type { Edge } from "../schema";
import { type Arrow, Diagram, type DiagramNode } from "./Diagram";
import { classes, Panel, plural, Sql, Who } from "./parts";

const MAX_NODES = 6;
const MAX_ARROWS = 8;

const KINDS: Record<Edge["kind"], string> = {
  rw: "one read it, and the next changed it",
  wr: "one wrote it, and the next read that",
  ww: "one wrote it, and the next wrote over it",
};

interface Props {
  playback: Playback;
  frame: number;
  highlight: Highlight;
  chosen: Edge | undefined;
  choose: (edge: Edge | undefined) => void;
  seek: (frame: number) => void;
}

const bundleKey = (edge: Edge): string => JSON.stringify([edge.from, edge.to, edge.kind]);
const endsOf = (edges: Edge[]): Set<string> =>
  new Set(edges.flatMap((edge) => [edge.from, edge.to]));

const fits = (edges: Edge[]): boolean =>
  endsOf(edges).size <= MAX_NODES && new Set(edges.map(bundleKey)).size <= MAX_ARROWS;

/** Of a graph that is too large to draw: the highlight's edges or, with none, the newest. */
function selectEdges(appeared: Edge[], highlight: Highlight): Edge[] {
  if (highlight.edges.length > 0) return highlight.edges;
  const selected: Edge[] = [];
  for (const edge of appeared.slice(-MAX_ARROWS).reverse())
    if (fits([...selected, edge])) selected.unshift(edge);
  return selected;
}

function arrowFor(bundle: Edge[], { playback, frame, highlight, chosen, choose }: Props): Arrow[] {
  const shown = bundle.filter((edge) => playback.edgeAt(edge) <= frame);
  const edge = shown.find((each) => highlight.edges.includes(each)) ?? shown[0] ?? bundle[0];
  if (!edge) return [];
  const { from, to } = edge;
  const ends = [playback.standing(from, frame), playback.standing(to, frame)];
  const letter = highlight.letters.get(edge);
  const look = classes(
    letter ? "cycle" : ends.includes("aborted") ? "void" : ends.includes("open") && "provisional",
    chosen && bundle.includes(chosen) && "chosen",
  );
  return [
    {
      from,
      to,
      letter,
      label: shown.length > 1 ? `${edge.kind} ×${shown.length}` : edge.kind,
      detail: edge.key ?? "any row",
      look: shown.length > 0 ? look : "hidden",
      // Each click chooses the bundle's next edge, and then none.
      choose: () =>
        choose(chosen && shown.includes(chosen) ? shown[shown.indexOf(chosen) + 1] : shown[0]),
    },
  ];
}

function Statements({
  playback,
  edge,
  seek,
}: {
  playback: Playback;
  edge: Edge;
  seek: (frame: number) => void;
}): JSX.Element {
  const marks = [
    edge.predicate && "predicate",
    !edge.certain && "uncertain",
    edge.guarded && "guarded",
  ].filter(Boolean);
  return (
    <div class="statements">
      <p>
        {edge.explanation}.{marks.length > 0 && ` (${marks.join(", ")})`}
      </p>
      {[edge.from_step, edge.to_step].map((number, end) => (
        <button key={end} type="button" onClick={() => seek(playback.sentAt(number))}>
          <Who playback={playback} name={end === 0 ? edge.from : edge.to} />{" "}
          <span>step {number}</span> <Sql text={playback.step(number)?.sql ?? ""} />
        </button>
      ))}
    </div>
  );
}

export function Graph(props: Props): JSX.Element {
  const { playback, frame, highlight, chosen, seek } = props;
  const appeared = playback.edgesBy(frame);
  // A small graph is laid out with the edges that are to come, so that nothing jumps.
  const small = useMemo(() => fits(playback.edges), [playback]);
  const edges = small ? playback.edges : selectEdges(appeared, highlight);
  const ends = endsOf(edges);
  const { transactions } = playback.trace;
  const nodes = transactions
    .filter(
      ({ name }) =>
        ends.has(name) || (playback.edges.length === 0 && transactions.length <= MAX_NODES),
    )
    .map(({ name }): DiagramNode => {
      const standing = playback.standing(name, frame);
      const pivot = name === highlight.failure?.pivot;
      const caption = pivot ? `pivot, ${standing}` : standing;
      return {
        name,
        lane: playback.lane(name),
        caption,
        look: classes(standing.replace(" ", "-"), pivot && "pivot"),
      };
    });
  const arrows = [...groupBy(edges, bundleKey).values()].flatMap((bundle) =>
    arrowFor(bundle, props),
  );
  for (const [from, to] of unitLinks(highlight))
    arrows.push({ from, to, label: "one unit", detail: "of work", look: "cycle" });
  const omitted = appeared.length - edges.length;
  return (
    <Panel
      name={classes("graph", (!small || nodes.length > 3) && "wide")}
      title="Dependencies"
      hint="→ must come before"
    >
      {nodes.length > 0 ? (
        <Diagram title="Dependency graph" nodes={nodes} arrows={arrows} />
      ) : (
        <p class="empty">No transaction depends on another yet.</p>
      )}
      {!chosen && (
        <p class="hint legend">
          {Object.entries(KINDS).map(
            ([kind, meaning]) =>
              edges.some((edge) => edge.kind === kind && playback.edgeAt(edge) <= frame) && (
                <span key={kind}>
                  <b>{kind}</b> {meaning}
                </span>
              ),
          )}
        </p>
      )}
      {omitted > 0 && (
        <p class="hint">
          {highlight.edges.length > 0 ? "The lettered edges" : "The newest edges"} are drawn;{" "}
          {plural(omitted, "other")} left out.
        </p>
      )}
      {chosen && <Statements playback={playback} edge={chosen} seek={seek} />}
    </Panel>
  );
}
