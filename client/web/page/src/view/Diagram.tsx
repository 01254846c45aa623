// Nodes and labelled arrows, laid out by dagre or, for one long cycle, round a ring.

import { graphlib, layout } from "@dagrejs/dagre";
import type { JSX } from "preact";
import { classes, clip, laneClass, Scroller } from "./parts";

export interface DiagramNode {
  name: string;
  lane: number;
  caption?: string;
  /** Classes. A hidden node or arrow keeps its place, so that nothing jumps when it appears. */
  look?: string;
}

export interface Arrow {
  from: string;
  to: string;
  label: string;
  detail: string;
  letter?: string;
  look?: string;
  choose?: () => void;
}

interface Point {
  x: number;
  y: number;
}

interface Placing {
  width: number;
  height: number;
  nodes: Point[];
  arrows: (Point & { through: Point[] })[];
}

/** All that decides a layout: the number of nodes, and each arrow's two nodes and its width. */
type Shape = [number, [number, number, number][]];

const RADIUS = 26;
const LABEL_HEIGHT = 40;
const DETAIL_LENGTH = 18;
const MAX_PLACINGS = 1000;
/** Any smaller, it could not be read, so it scrolls instead. */
const SCALES = { least: 0.6, most: 1.15 };

const labelWidth = (arrow: Arrow): number =>
  Math.max(arrow.label.length * 8.5, Math.min(arrow.detail.length, DETAIL_LENGTH) * 7.5, 50) + 22;

const MARGIN = { x: 30, y: 12 };
const NODE_HEIGHT = 2 * RADIUS + 36;

function placeInLayers([count, arrows]: Shape): Placing {
  const graph = new graphlib.Graph({ multigraph: true });
  const rankdir = arrows.length === 0 ? "TB" : "LR";
  graph.setGraph({
    rankdir,
    nodesep: 34,
    edgesep: count > 3 ? 14 : 34,
    ranksep: count > 3 ? 60 : count > 2 ? 70 : 130,
    marginx: MARGIN.x,
    marginy: MARGIN.y,
  });
  const ids = Array.from({ length: count }, (_, node) => `n${node}`);
  for (const id of ids) graph.setNode(id, { width: 2 * RADIUS, height: NODE_HEIGHT });
  arrows.forEach(([from, to, width], index) => {
    graph.setEdge(
      `n${from}`,
      `n${to}`,
      { width, height: LABEL_HEIGHT, labelpos: "c" },
      `e${index}`,
    );
  });
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    nodes: ids.map((id) => graph.node(id)),
    arrows: arrows.map(([from, to], index) => {
      const { x, y, points } = graph.edge(`n${from}`, `n${to}`, `e${index}`) as Point & {
        points: Point[];
      };
      return { x, y, through: points.slice(1, -1) };
    }),
  };
}

/** The nodes in the arrows' order, if the graph is one cycle and nothing else. */
function ringOf([count, arrows]: Shape): number[] | undefined {
  const next = new Map(arrows.map(([from, to]) => [from, to]));
  const ring = new Set<number>();
  let node: number | undefined = 0;
  for (; node !== undefined && !ring.has(node); node = next.get(node)) ring.add(node);
  return node === 0 && ring.size === count && arrows.length === count ? [...ring] : undefined;
}

/** Out along one row and back along another; in layers, a long cycle is too thin to read. */
function placeInRing([count, arrows]: Shape, ring: number[]): Placing {
  const label = Math.max(...arrows.map(([, , width]) => width));
  const [across, down] = [2 * RADIUS + label + 70, NODE_HEIGHT + LABEL_HEIGHT + 60];
  const [left, top] = [label / 2 + MARGIN.x, NODE_HEIGHT / 2];
  const columns = Math.ceil(count / 2);
  const centre = (node: number): Point => {
    const turn = ring.indexOf(node);
    return turn < columns
      ? { x: left + turn * across, y: top }
      : { x: left + (2 * columns - 1 - turn) * across, y: top + down };
  };
  return {
    width: 2 * left + (columns - 1) * across,
    height: 2 * top + down + MARGIN.y,
    nodes: ring.map((_, node) => centre(node)),
    arrows: arrows.map(([from, to]) => {
      const [a, b] = [centre(from), centre(to)];
      return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, through: [] };
    }),
  };
}

/** By shape, as JSON. A layout takes milliseconds, and a scrub meets the same shapes again. */
const placings = new Map<string, Placing>();

function place(shape: Shape): Placing {
  const key = JSON.stringify(shape);
  const known = placings.get(key);
  if (known) return known;
  const ring = shape[0] > 3 && ringOf(shape);
  const placing = ring ? placeInRing(shape, ring) : placeInLayers(shape);
  if (placings.size >= MAX_PLACINGS) placings.clear();
  placings.set(key, placing);
  return placing;
}

function towards(from: Point, to: Point, distance: number): Point {
  const scale = distance / (Math.hypot(to.x - from.x, to.y - from.y) || 1);
  return { x: from.x + (to.x - from.x) * scale, y: from.y + (to.y - from.y) * scale };
}

/** A Catmull-Rom spline from rim to rim, and its head. */
function Line({ from, to, through }: { from: Point; to: Point; through: Point[] }): JSX.Element {
  const last = through.at(-1) ?? from;
  const tip = towards(to, last, RADIUS + 5);
  const neck = towards(to, last, RADIUS + 16);
  const start = towards(from, through[0] ?? to, RADIUS + 4);
  const text = ({ x, y }: Point): string => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const points = [start, ...through, neck];
  const handle = (index: number, sign: number): string => {
    const { x, y } = points[index] ?? neck;
    const [before = start, after = neck] = [points[index - 1], points[index + 1]];
    return text({
      x: x + (sign * (after.x - before.x)) / 6,
      y: y + (sign * (after.y - before.y)) / 6,
    });
  };
  const curves = points
    .slice(1)
    .map((point, index) => `C${handle(index, 1)} ${handle(index + 1, -1)} ${text(point)}`);
  const angle = (Math.atan2(tip.y - neck.y, tip.x - neck.x) * 180) / Math.PI;
  return (
    <>
      <path class="line" d={`M${text(start)}${curves.join("")}`} />
      <path
        class="head"
        d="M0 0l-15 -7v14z"
        transform={`translate(${text(tip)}) rotate(${angle})`}
      />
    </>
  );
}

function Label({ arrow, at }: { arrow: Arrow; at: Point }): JSX.Element {
  const width = labelWidth(arrow);
  const { choose } = arrow;
  const button = choose && {
    role: "button" as const,
    tabindex: 0,
    "aria-label": `${arrow.from} to ${arrow.to}: ${arrow.label} ${arrow.detail}`,
    onClick: choose,
    onKeyDown: (event: KeyboardEvent) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose();
    },
  };
  return (
    <g class={classes("label", arrow.look)} transform={`translate(${at.x} ${at.y})`} {...button}>
      <rect x={-width / 2} y={-LABEL_HEIGHT / 2} width={width} height={LABEL_HEIGHT} rx={8} />
      <text class="kind" y={-3}>
        {arrow.label}
      </text>
      <text class="detail" y={13}>
        {clip(arrow.detail, DETAIL_LENGTH)}
      </text>
      {arrow.letter && (
        <g class="mark" transform={`translate(${-width / 2 + 2} ${-LABEL_HEIGHT / 2 + 3})`}>
          <circle r={11} />
          <text y={4.5}>{arrow.letter}</text>
        </g>
      )}
    </g>
  );
}

export function Diagram({
  title,
  nodes,
  arrows,
}: {
  title: string;
  nodes: DiagramNode[];
  arrows: Arrow[];
}): JSX.Element {
  const indexOf = (name: string): number => nodes.findIndex((node) => node.name === name);
  const placing = place([
    nodes.length,
    arrows.map((arrow) => [indexOf(arrow.from), indexOf(arrow.to), labelWidth(arrow)]),
  ]);
  const centre = (name: string): Point => placing.nodes[indexOf(name)] ?? { x: 0, y: 0 };
  const routes = placing.arrows.flatMap((route, index) => {
    const arrow = arrows[index];
    return arrow && arrow.look !== "hidden" ? [{ arrow, route, index }] : [];
  });
  return (
    <Scroller label={title}>
      <svg
        class="diagram"
        viewBox={`0 0 ${placing.width} ${placing.height}`}
        style={{
          minWidth: `${placing.width * SCALES.least}px`,
          maxWidth: `${placing.width * SCALES.most}px`,
        }}
      >
        {routes.map(({ arrow, route, index }) => (
          <g key={index} class={classes("arrow", arrow.look)}>
            <Line from={centre(arrow.from)} to={centre(arrow.to)} through={route.through} />
          </g>
        ))}
        {routes.map(({ arrow, route, index }) => (
          <Label key={`label${index}`} arrow={arrow} at={route} />
        ))}
        {nodes.map((node) => (
          <g
            key={`node ${node.name}`}
            class={classes("node", laneClass(node.lane), node.look)}
            transform={`translate(${centre(node.name).x} ${centre(node.name).y})`}
          >
            <circle class="ring" r={RADIUS + 7} />
            <circle class="disc" r={RADIUS} />
            <text class={node.name.length > 4 ? "name long" : "name"} y={5}>
              {clip(node.name, 8)}
            </text>
            <text class="caption" y={RADIUS + 21}>
              {node.caption}
            </text>
          </g>
        ))}
      </svg>
    </Scroller>
  );
}
