import type { JSX } from "preact";
import { type Guess, OUTCOMES, type Quiz } from "../trace/quiz";
import { clip, Icon, Sql, Who } from "./parts";

export function Predict({
  quiz: { playback, reached, right, asked, correction },
  answer,
}: {
  quiz: Quiz;
  answer: (guess: Guess) => void;
}): JSX.Element {
  const next = playback.sentStep(reached + 1);
  return (
    <div class="predict">
      <p class="score" role="status">
        {asked > 0 && (
          <b class={correction ? "wrong" : "right"}>
            <Icon name={correction ? "cross" : "check"} />{" "}
            {correction ? `Not so: ${clip(correction, 120)}.` : "Right."}
          </b>
        )}{" "}
        {next ? "Score" : "Final score"}: {right} of {asked}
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
