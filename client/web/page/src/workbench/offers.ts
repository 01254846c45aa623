// The scenarios that a job has made, in one form for all three kinds of job.

import type { Fix, Goal, Remedy, Search, Shrinkage, Trace, Violation } from "../schema";

export interface Line {
  session: string;
  sql: string;
  dropped?: boolean;
  remark?: string;
}

export interface Offer {
  title: string;
  text: string;
  /** The failure that it shows, as Shrink is told to keep it. */
  to?: string;
  detail?: string;
  lines: Line[];
}

const nameOf = ({ kind, code }: Goal | Violation): string =>
  code ?? (kind === "deadlock" ? "hang" : kind);

function offerShrunk({ failure, parts, scenario }: Shrinkage): Offer[] {
  if (!failure || scenario === null) return [];
  const lines = parts.map(({ kind, session, text, dropped }) => ({
    session: session ?? (kind === "setup" ? "set-up" : kind),
    sql: text,
    dropped,
  }));
  return [
    {
      title: failure.title,
      text: scenario,
      to: nameOf(failure),
      detail: "What is struck out is not needed.",
      lines,
    },
  ];
}

function offerRemedy(remedy: Remedy): Offer {
  const { title, last_resort, changes, summary, assumptions = [], scenario = "" } = remedy;
  return {
    title: last_resort ? `Last resort: ${title}` : title,
    text: scenario,
    detail: [...assumptions.map((clause) => `It assumes that ${clause}.`), summary].join(" "),
    lines: changes.map(({ action, session, line, text, details = [] }) => ({
      session: session ?? "all",
      sql: text,
      remark: [line === null ? action : `${action} line ${line}`, ...details].join("; "),
    })),
  };
}

/** The steps as they were sent, with their pauses, without which the order may look harmless. */
function linesOf({ events, steps }: Trace): Line[] {
  return events.flatMap(({ event, step }, index) => {
    if (event !== "sent" && event !== "resumed") return [];
    const { session = "", sql = "" } = steps[step - 1] ?? {};
    const next = events.find(
      (each, later) => later > index && each.step === step && each.event !== "waits",
    );
    const remarks = [event === "resumed" && "goes on", next?.at && `pauses ${next.at}`];
    return { session, sql, remark: remarks.filter(Boolean).join(", and ") };
  });
}

export function offersOf(result: Search | Shrinkage | Fix): Offer[] {
  if ("parts" in result) return offerShrunk(result);
  if ("remedies" in result) return result.remedies.map(offerRemedy);
  return [...result.violations, ...result.declared].map((violation) => ({
    title: violation.title + (result.declared.includes(violation) ? ", as declared" : ""),
    text: violation.scenario,
    to: nameOf(violation),
    lines: violation.trace ? linesOf(violation.trace) : [],
  }));
}
