// The page of --format html, with no server behind it.

import { type JSX, render } from "preact";
import { embedded, root } from "./embedded";
import { Recording } from "./report/Recording";
import { Runs } from "./report/Runs";
import type { RecordingPage, RunsPage } from "./schema";
import { ThemeButton, toggleTheme } from "./Theme";

function Page({ report }: { report: RunsPage | RecordingPage }): JSX.Element {
  return (
    <>
      <header class="top">
        <span class="brand grow">isolate</span>
        <ThemeButton onClick={toggleTheme} />
      </header>
      <main>{"findings" in report ? <Recording {...report} /> : <Runs {...report} />}</main>
    </>
  );
}

render(<Page report={embedded as RunsPage | RecordingPage} />, root);
document.title = `${document.querySelector("h1")?.firstChild?.textContent ?? ""} · isolate`;
