import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Build } from "../assistant/Build";
import { Discuss } from "../assistant/Discuss";
import { Settings } from "../assistant/Settings";
import { Icon } from "../view/parts";
import { ThemeButton, toggleTheme } from "../Theme";
import { useCall } from "./api";
import { Compare } from "./Compare";
import { Editor } from "./Editor";
import { History } from "./History";
import { Jobs } from "./Jobs";
import { Lesson } from "./Lesson";
import { Library } from "./Library";
import { Live } from "./Live";
import { Matrix } from "./Matrix";
import { type Command, Palette } from "./Palette";
import { go, href, type Route, useRoute } from "./route";
import { RunPage } from "./RunPage";

interface Page {
  path: string;
  View: (props: { route: Route }) => JSX.Element;
  /** In the menu. */
  label?: string;
}

const PAGES: Page[] = [
  { path: "", View: Library, label: "Library" },
  { path: "lesson", View: Lesson, label: "Lesson" },
  { path: "matrix", View: Matrix, label: "Matrix" },
  { path: "edit", View: Editor, label: "Editor" },
  { path: "history", View: History, label: "History" },
  { path: "jobs", View: Jobs, label: "Jobs" },
  { path: "run", View: RunPage },
  { path: "compare", View: Compare },
  { path: "live", View: Live },
  { path: "build", View: Build },
  { path: "assistant", View: Settings },
];

const MENU = PAGES.filter((page) => page.label);

const switchTheme = (): void => localStorage.setItem("theme", toggleTheme());

const COMMANDS: Command[] = [
  ...MENU.map(({ path, label = "" }) => ({ label, kind: "page", perform: () => go(href(path)) })),
  { label: "Assistant settings", kind: "page", perform: () => go(href("assistant")) },
  { label: "Switch between light and dark", kind: "theme", perform: switchTheme },
];

function Missing(): JSX.Element {
  return <h1>There is no such page</h1>;
}

export function App(): JSX.Element {
  const route = useRoute();
  const [searching, setSearching] = useState(false);
  const open = useCall("open_runs", {}, "open_runs").result?.runs ?? [];
  const assisted = useCall("assistant_settings", {}, "assistant").result?.on;
  const View = PAGES.find((page) => page.path === route.page)?.View ?? Missing;

  useLayoutEffect(() => scrollTo(0, 0), [route.page]);
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent): void => {
      if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "k") return;
      event.preventDefault();
      setSearching(true);
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
  return (
    <>
      <header class="top">
        <a class="brand" href={href("")}>
          isolate
        </a>
        <nav aria-label="Pages">
          {MENU.map(({ path, label }) => (
            <a key={path} href={href(path)} aria-current={path === route.page ? "page" : undefined}>
              {label}
            </a>
          ))}
          {assisted && (
            <a href={href("build")} aria-current={route.page === "build" ? "page" : undefined}>
              Build
            </a>
          )}
          {open.length > 0 && (
            <a href={href("live")} aria-current={route.page === "live" ? "page" : undefined}>
              Live ({open.length})
            </a>
          )}
        </nav>
        <button type="button" class="go-to" onClick={() => setSearching(true)}>
          <Icon name="search" /> Go to… <kbd>Ctrl K</kbd>
        </button>
        {assisted && route.page !== "build" && <Discuss />}
        <ThemeButton onClick={switchTheme} />
      </header>
      <main>
        <View route={route} />
      </main>
      {searching && <Palette commands={COMMANDS} onClose={() => setSearching(false)} />}
    </>
  );
}
