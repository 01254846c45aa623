// A trace indexed by frame. Frame 0 follows the set-up, and frame N the Nth step to be sent or
// resumed, with all that it set off. Every panel asks the playback, so that no two can disagree.

import type * as T from "../schema";

export const NEVER = Infinity;
const LONG_RUN = 60;

export type Standing = "not begun" | "open" | "committed" | "aborted";

export interface Chain {
  row: number;
  table: string;
  key: string;
  versions: T.Version[];
}

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** How many items pass a test that the first ones pass and the rest fail. */
function countWhile<Item>(items: Item[], passes: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle] as Item)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const levelOf = (run: { level?: string; isolation: string | null }): string | null =>
  run.level ?? run.isolation;

export const serverOf = (trace: T.Trace): string =>
  trace.server ?? `PostgreSQL ${trace.postgresql}`;

/** MySQL's errors are known by their numbers. */
export const errorCodeOf = (step: T.Step): string => String(step.error_number ?? step.sqlstate);

export class Playback {
  /** The events of each frame. */
  readonly frames: T.StepEvent[][] = [[]];
  readonly chains: Chain[];
  /** By table, the chain that stands for all the unwritten rows that a TRUNCATE removed. */
  readonly truncations: Map<string, Chain>;
  /** In the order in which they appear. */
  readonly edges: T.Edge[];

  private readonly eventCounts = [0];
  private readonly sent = new Map<number, number>();
  private readonly ended = new Map<number, number>();
  private readonly waits = new Map<number, { frame: number; for: string[] }[]>();
  private readonly pauses = new Map<number, { from: number; to: number; at: string }[]>();
  private readonly transactions: Map<string, T.Transaction>;
  private readonly bySession: Map<string, T.Transaction[]>;
  private readonly snapshots: Map<string, T.Statement[]>;
  private readonly sightings: Map<string, number | null>;
  private readonly edgesById: Map<number, T.Edge>;

  constructor(
    readonly trace: T.Trace,
    readonly identities: T.Identities | null = null,
    /** False for a run that is still open. */
    readonly finished = true,
  ) {
    for (const event of trace.events) this.addEvent(event);
    this.transactions = new Map(trace.transactions.map((each) => [each.name, each]));
    this.bySession = groupBy(trace.transactions, (each) => each.session);
    this.snapshots = groupBy(
      trace.statements.filter((each) => each.snapshot_step !== null),
      (each) => each.transaction,
    );
    const chains = [...groupBy(trace.versions, (each) => each.row)].map(([row, versions]) => {
      const { table = "", key = "" } = versions[0] ?? {};
      return { row, table, key, versions };
    });
    const isRow = ({ versions }: Chain): boolean => versions.some((each) => each.values.length > 0);
    this.chains = chains.filter(isRow);
    this.truncations = new Map(
      chains.filter((chain) => !isRow(chain)).map((chain) => [chain.table, chain]),
    );
    this.sightings = new Map(
      trace.visibility
        .filter((each) => each.seen)
        .map(({ statement, row, version }) => [`${statement} ${row}`, version]),
    );
    this.edgesById = new Map(trace.edges.map((each) => [each.id, each]));
    this.edges = trace.edges
      .filter((edge) => this.edgeAt(edge) !== NEVER)
      .sort((a, b) => this.edgeAt(a) - this.edgeAt(b));
  }

  private addEvent(event: T.StepEvent): void {
    const count = this.eventCounts[this.last] ?? 0;
    if (event.event === "sent" || event.event === "resumed") this.frames.push([]);
    const frame = this.last;
    this.frames[frame]?.push(event);
    this.eventCounts[frame] = count + 1;
    if (event.event === "waits") {
      const earlier = this.waits.get(event.step) ?? [];
      this.waits.set(event.step, [...earlier, { frame, for: event.for ?? [] }]);
    } else if (event.event === "paused") {
      const earlier = this.pauses.get(event.step) ?? [];
      this.pauses.set(event.step, [...earlier, { from: frame, to: NEVER, at: event.at ?? "" }]);
    } else if (event.event === "resumed") {
      const pause = this.pauses.get(event.step)?.at(-1);
      if (pause) pause.to = frame;
    } else (event.event === "sent" ? this.sent : this.ended).set(event.step, frame);
  }

  get last(): number {
    return this.frames.length - 1;
  }

  /** Whether it pays to skip what is out of sight while the reader scrubs. */
  get long(): boolean {
    return this.last > LONG_RUN;
  }

  step(number: number | null | undefined): T.Step | undefined {
    return number ? this.trace.steps[number - 1] : undefined;
  }

  /** The step that the frame sends or resumes. */
  sentStep(frame: number): T.Step | undefined {
    return this.step(this.frames[frame]?.[0]?.step);
  }

  sentAt(step: number | null): number {
    return step === null ? NEVER : (this.sent.get(step) ?? NEVER);
  }

  endedAt(step: number | null): number {
    return step === null ? NEVER : (this.ended.get(step) ?? NEVER);
  }

  /** Whom the step was last waiting for, by that frame. */
  blockers(step: number, frame: number): string[] {
    return this.waits.get(step)?.findLast((wait) => wait.frame <= frame)?.for ?? [];
  }

  /** The step's pauses that have begun by that frame. */
  pausesBy(step: number, frame: number): { to: number; at: string }[] {
    return this.pauses.get(step)?.filter((pause) => pause.from <= frame) ?? [];
  }

  /** Where the step stands in that frame, if it is paused. */
  pausedAt(step: number, frame: number): string | undefined {
    return this.pausesBy(step, frame).find((pause) => frame < pause.to)?.at;
  }

  /** The steps that have been sent and have not ended. */
  waiting(frame: number): T.Step[] {
    return [...new Set([...this.waits.keys(), ...this.pauses.keys()])]
      .filter((step) => this.sentAt(step) <= frame && frame < this.endedAt(step))
      .flatMap((step) => this.step(step) ?? []);
  }

  transaction(name: string | null): T.Transaction | undefined {
    return name === null ? undefined : this.transactions.get(name);
  }

  /** The session's latest transaction, open or not. */
  transactionOf(session: string, frame: number): T.Transaction | undefined {
    return this.bySession.get(session)?.findLast((each) => this.sentAt(each.first_step) <= frame);
  }

  standing(name: string | null, frame: number): Standing {
    const transaction = this.transaction(name);
    if (!transaction) return "committed";
    if (frame < this.sentAt(transaction.first_step)) return "not begun";
    const { status, last_step } = transaction;
    return frame >= this.endedAt(last_step) && (status === "committed" || status === "aborted")
      ? status
      : "open";
  }

  /** The column of a session, or of a transaction's session. */
  lane(name: string): number {
    return this.trace.sessions.indexOf(this.transaction(name)?.session ?? name);
  }

  /** The transaction's latest statement that had a snapshot. */
  snapshot(transaction: string, frame: number): T.Statement | undefined {
    return this.snapshots.get(transaction)?.findLast((each) => this.sentAt(each.step) <= frame);
  }

  versionAt(version: T.Version): number {
    return version.step === null ? 0 : this.endedAt(version.step);
  }

  versionStanding(version: T.Version, frame: number): Standing {
    if (frame < this.versionAt(version)) return "not begun";
    if (frame >= this.endedAt(version.undone_step)) return "aborted";
    return this.standing(version.transaction, frame);
  }

  /** The version that the statement is recorded to have read, if it read the row. */
  versionSeen(statement: T.Statement, chain: Chain): T.Version | undefined {
    const number = this.sightings.get(`${statement.id} ${chain.row}`);
    return chain.versions.find((each) => each.version === number);
  }

  /** The tables as committed. */
  sheets(frame: number): T.TableContents[] {
    const count = this.eventCounts[frame] ?? 0;
    return (this.trace.sheets ?? [])
      .filter(({ from = 0, until = NEVER }) => from <= count && count < until)
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  edge(id: number): T.Edge | undefined {
    return this.edgesById.get(id);
  }

  edgeAt(edge: T.Edge): number {
    return Math.max(this.endedAt(edge.from_step), this.endedAt(edge.to_step));
  }

  /** The edges that have appeared by that frame. */
  edgesBy(frame: number): T.Edge[] {
    return this.edges.slice(
      0,
      countWhile(this.edges, (edge) => this.edgeAt(edge) <= frame),
    );
  }

  /** Those of the findings or failures that have happened. */
  reached<Item extends { step: number }>(items: Item[], frame: number): Item[] {
    return items.filter((item) => Math.min(this.endedAt(item.step), this.last) <= frame);
  }

  /** The locks and waits at rest. */
  state(frame: number): T.State | undefined {
    const count = this.eventCounts[frame] ?? 0;
    return this.trace.states?.findLast((state) => state.events <= count);
  }

  /** The deadlocks that were broken in that frame. */
  deadlocks(frame: number): T.Deadlock[] {
    const [before = 0, after = 0] = [this.eventCounts[frame - 1], this.eventCounts[frame]];
    return (
      this.trace.deadlocks?.filter((each) => before < each.events && each.events <= after) ?? []
    );
  }

  locks(ids: number[]): T.Lock[] {
    return ids.flatMap((id) => this.trace.locks?.[id - 1] ?? []);
  }
}
