// CodeMirror, set up for scenario files.

import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
  completeAnyWord,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL, sql, SQLDialect } from "@codemirror/lang-sql";
import { yamlLanguage } from "@codemirror/lang-yaml";
import { bracketMatching, LanguageSupport, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { parseMixed } from "@lezer/common";
import { classHighlighter } from "@lezer/highlight";
import type { TextProblem } from "../schema";
import schema from "../../../../../docs/scenario.schema.json";
import { embedded } from "../embedded";
import { LEVELS } from "./api";

const SQL_KEYS = /^(sql|setup|when|always|never|eventually)\b/;
const DIRECTIVES =
  "name description tags link requires engine isolation unit set retry anomalies probes always never eventually broken";

const SPEC_KEYWORDS = "setup teardown session step permutation";

/** For colours, and for a download while the server is down: it decides for itself what a text is. */
export function formatOf(text: string): "sql" | "yaml" | "spec" {
  if (/^(steps|setup) *:/m.test(text)) return "yaml";
  return /^(session +\S+ +)?step +\S+\s*\{/m.test(text) ? "spec" : "sql";
}

/** Every key in the schema, with its description. */
function keysOf(node: unknown, keys = new Map<string, Completion>()): Map<string, Completion> {
  if (typeof node !== "object" || node === null) return keys;
  const { properties = {} } = node as { properties?: Record<string, { description?: string }> };
  for (const [label, { description }] of Object.entries(properties))
    if (!keys.has(label) && !label.startsWith("$"))
      keys.set(label, { label, apply: `${label}: `, info: description });
  for (const child of Object.values(node)) keysOf(child, keys);
  return keys;
}

const words = (labels: readonly string[]): Completion[] => labels.map((label) => ({ label }));

/** Offers the options where the line so far ends with the prefix and part of a word. */
function after(prefix: RegExp, options: (text: string) => Completion[]) {
  return (context: CompletionContext): CompletionResult | null => {
    const line = context.state.doc.lineAt(context.pos);
    const [, word] =
      new RegExp(`${prefix.source}(\\w*)$`).exec(line.text.slice(0, context.pos - line.from)) ?? [];
    if (word === undefined || (word === "" && !context.explicit && !line.text.endsWith("@")))
      return null;
    return { from: context.pos - word.length, options: options(context.state.doc.toString()) };
  };
}

const completing = (...sources: unknown[]): Extension =>
  EditorState.languageData.of(() => sources.map((autocomplete) => ({ autocomplete })));

const levels = after(/isolation:? +/, () => words(LEVELS));
const postgres = sql({ dialect: PostgreSQL });

const SQL_FILE = [
  postgres,
  completing(
    levels,
    after(/-- *@/, () => words(DIRECTIVES.split(" "))),
    after(/; *-- */, (text) =>
      words([...new Set(["T1", "T2", ...(text.match(/\bT\d+\b/g) ?? []), "either"])]),
    ),
    after(/-- *T\d+ +/, () => words(["blocks", "error", "may error"])),
  ),
];

const yamlWithSql = yamlLanguage.configure({
  wrap: parseMixed(({ node, name }, input) => {
    if (name !== "Literal" && name !== "BlockLiteralContent") return null;
    const holder = name === "Literal" ? node.parent : node.parent?.parent;
    const isSql = holder?.name === "Pair" && SQL_KEYS.test(input.read(holder.from, node.from));
    return isSql ? { parser: postgres.language.parser } : null;
  }),
});

const YAML_FILE = [
  new LanguageSupport(yamlWithSql, postgres.support),
  completing(
    levels,
    after(/^ *(?:- +)?(?:\{ *)?/, () => [...keysOf(schema).values()]),
    after(/expect: +\[?/, () =>
      words(["ok", "blocks", "error", "may error", "deadlock", "timeout"]),
    ),
  ),
];

const SPEC_FILE = sql({
  dialect: SQLDialect.define({
    ...PostgreSQL.spec,
    hashComments: true,
    keywords: `${PostgreSQL.spec.keywords ?? ""} ${SPEC_KEYWORDS}`,
  }),
});

const LANGUAGES = { sql: SQL_FILE, yaml: YAML_FILE, spec: SPEC_FILE };

export function createEditor(
  parent: Element,
  text: string,
  onChange: (text: string) => void,
): EditorView {
  const language = new Compartment();
  const languageOf = (source: string): Extension => LANGUAGES[formatOf(source)];
  return new EditorView({
    parent,
    doc: text,
    extensions: [
      EditorView.cspNonce.of((embedded as { nonce: string }).nonce),
      EditorView.contentAttributes.of({ "aria-label": "Scenario text" }),
      EditorView.lineWrapping,
      lintGutter(),
      lineNumbers(),
      highlightActiveLine(),
      history(),
      bracketMatching(),
      autocompletion({ icons: false }),
      completing(completeAnyWord),
      syntaxHighlighting(classHighlighter),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      language.of(languageOf(text)),
      EditorState.transactionExtender.of((change) => {
        const wanted = change.docChanged && languageOf(change.newDoc.toString());
        return wanted && wanted !== language.get(change.startState)
          ? { effects: language.reconfigure(wanted) }
          : null;
      }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onChange(update.state.doc.toString());
      }),
    ],
  });
}

export function replaceText(view: EditorView, text: string): void {
  view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
}

export function goToLine(view: EditorView, line: number): void {
  const { doc } = view.state;
  view.dispatch({
    selection: { anchor: doc.line(Math.min(line, doc.lines)).from },
    scrollIntoView: true,
  });
  view.focus();
}

export function showProblems(view: EditorView, problems: TextProblem[]): void {
  const { doc } = view.state;
  const diagnostics = problems.map(({ line, warning, message }): Diagnostic => {
    const { from, to } = doc.line(Math.min(line, doc.lines));
    return { from, to, message, severity: warning ? "warning" : "error" };
  });
  view.dispatch(setDiagnostics(view.state, diagnostics));
}
