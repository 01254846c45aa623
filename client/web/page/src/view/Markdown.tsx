import markdownIt from "markdown-it";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

// A description is anyone's text, so it gets no raw HTML and loads no image.
const markdown = markdownIt({ html: false }).disable("image");

export function Markdown({ text }: { text: string }): JSX.Element {
  const html = useMemo(() => markdown.render(text), [text]);
  return <div class="prose" dangerouslySetInnerHTML={{ __html: html }} />;
}
