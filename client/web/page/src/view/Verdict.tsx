// A verdict in the client's own words: the lines with which its text report ends.

import type { JSX } from "preact";
import type { Trace, VerdictLine } from "../schema";
import { classes } from "./parts";

const TONES: Record<string, string> = { ok: "good", FAILED: "bad", INVALID: "bad" };

/** A trace from 0.1 has only its problems. */
export const verdictOf = ({ verdict, problems, warnings }: Trace): VerdictLine[] =>
  verdict ?? [
    ...problems.map(({ message }) => ({ label: "FAILED" as const, text: message })),
    ...warnings.map(({ message }) => ({ label: "warning" as const, text: message })),
  ];

export function Label({ line: { label } }: { line: VerdictLine }): JSX.Element | null {
  return label === null ? null : (
    <span class={classes("pill", TONES[label] ?? "warn")}>{label}</span>
  );
}

export function Verdict({ lines }: { lines: VerdictLine[] }): JSX.Element {
  return (
    <>
      {lines.map((line, index) => (
        <p key={index}>
          <Label line={line} /> {line.text}
        </p>
      ))}
    </>
  );
}
