// Shown to a browser that came without the token. A link that someone shared has none, so the
// token with which this browser last got in is tried.

import { root } from "./embedded";

const known = localStorage.getItem("token");

if (known !== null && known !== new URLSearchParams(location.search).get("token")) {
  location.replace(`/?token=${encodeURIComponent(known)}${location.hash}`);
} else {
  const main = root.appendChild(document.createElement("main"));
  main.className = "narrow";
  main.appendChild(document.createElement("h1")).textContent = "This address needs a token";
  main.appendChild(document.createElement("p")).textContent =
    "Open the address that “isolate serve” printed. The token changes each time that it starts.";
}
