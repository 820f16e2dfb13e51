// Light or dark: the system's choice, unless the user makes one here.

const KEY = "sealfeed.theme";
const THEMES = ["auto", "light", "dark"];

/** @param {HTMLElement} button that goes round the themes */
export function setUpTheme(button) {
  let theme = "auto";
  const apply = () => {
    document.documentElement.dataset.theme = theme;
    button.textContent = `Theme: ${theme}`;
  };
  try {
    theme = localStorage.getItem(KEY) ?? theme;
  } catch {
    // Storage is blocked, so a choice lasts until the page is reloaded.
  }
  apply();
  button.addEventListener("click", () => {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    apply();
    try {
      localStorage.setItem(KEY, theme);
    } catch {
      // As above.
    }
  });
}
