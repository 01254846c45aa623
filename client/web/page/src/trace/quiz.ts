// Predict mode: the reader says what each step will do before it is shown.

import type { Step } from "../schema";
import { errorCodeOf, type Playback } from "./playback";

export const OUTCOMES = ["succeeds", "waits", "fails"] as const;

export type Guess = (typeof OUTCOMES)[number] | { value: string };

export interface Quiz {
  playback: Playback;
  /** The furthest frame that has been shown. */
  reached: number;
  right: number;
  asked: number;
  /** What the last step did, if it was guessed wrong. */
  correction?: string;
}

/** Every guess that is fair. A wait that ends by itself, in an error, is both a wait and a failure. */
function outcomesOf(playback: Playback, frame: number, step: Step): Guess[] {
  if (playback.endedAt(step.number) > frame) return ["waits"];
  const waited = step.blocked && playback.sentAt(step.number) === frame;
  return [...(waited ? ["waits" as const] : []), step.sqlstate === null ? "succeeds" : "fails"];
}

/** The quiz after a guess at its next frame. */
export function guess(quiz: Quiz, guessed: Guess): Quiz {
  const { playback } = quiz;
  const reached = quiz.reached + 1;
  const step = playback.sentStep(reached);
  if (!step) return quiz;
  const outcomes = outcomesOf(playback, reached, step);
  const answers = outcomes.includes("succeeds")
    ? (step.answers ?? step.rows[0]?.slice(0, 1).map(String) ?? [])
    : [];
  const isRight =
    typeof guessed === "string"
      ? outcomes.includes(guessed)
      : answers.some((each) => each.trim().toLowerCase() === guessed.value.trim().toLowerCase());
  const words = outcomes.map((outcome) => {
    if (outcome === "fails") return `fails with ${errorCodeOf(step)}`;
    if (outcome === "waits") return "waits";
    return answers[0] === undefined ? "succeeds, with no value" : `returns ${answers[0]}`;
  });
  return {
    playback,
    reached,
    right: quiz.right + Number(isRight),
    asked: quiz.asked + 1,
    correction: isRight ? undefined : `it ${words.join(", and then ")}`,
  };
}

/**
 * The quiz on another run keeps its score, and goes on from where the two runs part. Another level
 * is another quiz. The reader is not asked about their own SQL.
 */
export function carryOver(quiz: Quiz, playback: Playback, isTyped: (step: Step) => boolean): Quiz {
  const isSame = (frame: number): boolean => {
    const [old, step] = [quiz.playback.sentStep(frame), playback.sentStep(frame)];
    return old?.session === step?.session && old?.sql === step?.sql;
  };
  if (
    quiz.playback.trace.isolation !== playback.trace.isolation &&
    quiz.playback.last === playback.last
  )
    return { playback, reached: 0, right: 0, asked: 0 };
  let reached = 0;
  while (reached < quiz.reached && isSame(reached + 1)) reached++;
  for (let step; (step = playback.sentStep(reached + 1)) && isTyped(step); ) reached++;
  return { ...quiz, playback, reached };
}
