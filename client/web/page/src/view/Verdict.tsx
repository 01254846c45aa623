// A verdict in the client's own words: the lines with which its text report ends.

import type { JSX } from "preact";
import type { VerdictLine } from "../schema";
import { classes } from "./parts";

const TONES: Record<string, string> = { ok: "good", FAILED: "bad", INVALID: "bad" };

export function Verdict({ lines }: { lines: VerdictLine[] }): JSX.Element {
  return (
    <>
      {lines.map(({ label, text }, index) => (
        <p key={index}>
          {label !== null && <span class={classes("pill", TONES[label] ?? "warn")}>{label}</span>}{" "}
          {text}
        </p>
      ))}
    </>
  );
}
