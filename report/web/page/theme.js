// The switch between light and dark. The page starts as the system prefers.

import { byId } from "#page/dom.js";

function mountTheme() {
  const toggler = byId("theme");
  let dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const relabel = () => (toggler.textContent = dark ? "Light theme" : "Dark theme");
  relabel();
  toggler.addEventListener("click", () => {
    dark = !dark;
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    relabel();
  });
}

mountTheme();
