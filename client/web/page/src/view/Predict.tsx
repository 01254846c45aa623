// Predict mode: the reader says what each step will do before it is shown.

import type { JSX } from "preact";
import type { Playback } from "../trace/playback";
import { Icon, Sql, Who } from "./parts";

const OUTCOMES = ["succeeds", "waits", "fails"] as const;

type Guess = (typeof OUTCOMES)[number] | { value: string };

/** Whether each step so far was guessed right. */
export type Marks = boolean[];

function outcomeOf(playback: Playback, frame: number): (typeof OUTCOMES)[number] {
  const step = playback.sentStep(frame);
  if (!step || playback.endedAt(step.number) > frame) return "waits";
  return step.sqlstate === null ? "succeeds" : "fails";
}

function isRight(playback: Playback, frame: number, guess: Guess): boolean {
  if (typeof guess === "string") return guess === outcomeOf(playback, frame);
  const first = playback.sentStep(frame)?.rows[0]?.[0];
  return (
    outcomeOf(playback, frame) === "succeeds" &&
    (first === null ? "null" : first) === guess.value.trim()
  );
}

export function Predict({
  playback,
  marks,
  onMark,
}: {
  playback: Playback;
  marks: Marks;
  onMark: (right: boolean) => void;
}): JSX.Element {
  const next = playback.sentStep(marks.length + 1);
  const answer = (guess: Guess): void => onMark(isRight(playback, marks.length + 1, guess));
  const last = marks.at(-1);
  return (
    <div class="predict">
      <p class="score" role="status">
        {last !== undefined && (
          <b class={last ? "right" : "wrong"}>
            <Icon name={last ? "check" : "cross"} /> {last ? "Right." : "Not so."}
          </b>
        )}{" "}
        {next ? "Score" : "Final score"}: {marks.filter(Boolean).length} of {marks.length}
      </p>
      {next && (
        <>
          <p class="headline">
            <b>What will step {next.number} do?</b> <Who playback={playback} name={next.session} />{" "}
            <Sql text={next.sql} />
          </p>
          <form
            class="buttons"
            onSubmit={(event) => {
              event.preventDefault();
              answer({ value: new FormData(event.currentTarget).get("value") as string });
              event.currentTarget.reset();
            }}
          >
            {OUTCOMES.map((outcome) => (
              <button key={outcome} type="button" onClick={() => answer(outcome)}>
                It {outcome}
              </button>
            ))}
            <span class="buttons">
              <button type="submit">It returns</button>
              <input
                name="value"
                aria-label="The first value that it returns"
                placeholder="first value"
                size={10}
                required
                autocomplete="off"
              />
            </span>
          </form>
        </>
      )}
    </div>
  );
}
