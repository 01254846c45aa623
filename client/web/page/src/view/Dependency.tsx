// An edge in words that give nothing away about later steps.

import type { JSX } from "preact";
import type { Playback } from "../trace/playback";
import type { Edge } from "../schema";
import { Who } from "./parts";

const WORDING: Record<Edge["kind"], [string, string]> = {
  rw: ["read", "changed it, unseen,"],
  wr: ["wrote", "read that write"],
  ww: ["wrote", "wrote over it"],
};

export function Order({ playback, edge }: { playback: Playback; edge: Edge }): JSX.Element {
  return (
    <strong class="order">
      <Who playback={playback} name={edge.from} /> must come before{" "}
      <Who playback={playback} name={edge.to} />
    </strong>
  );
}

export function Dependency({ playback, edge }: { playback: Playback; edge: Edge }): JSX.Element {
  const [first, second] = WORDING[edge.kind];
  const verb = edge.kind === "rw" && edge.predicate ? "searched and did not find" : first;
  return (
    <>
      {edge.from} {verb} <code>{edge.key ?? "any row"}</code> at step {edge.from_step}; {edge.to}{" "}
      {second} at step {edge.to_step}. So <Order playback={playback} edge={edge} />
    </>
  );
}
