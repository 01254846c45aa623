import type { JSX } from "preact";
import { IconButton } from "./view/parts";

const page = document.documentElement;

export function restoreTheme(): void {
  page.dataset.theme = localStorage.getItem("theme") ?? "system";
}

export function toggleTheme(): string {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current =
    page.dataset.theme === "dark" || page.dataset.theme === "light" ? page.dataset.theme : system;
  page.dataset.theme = current === "dark" ? "light" : "dark";
  return page.dataset.theme;
}

export function ThemeButton({ onClick }: { onClick: () => void }): JSX.Element {
  return <IconButton icon="theme" label="Switch between light and dark" onClick={onClick} />;
}
