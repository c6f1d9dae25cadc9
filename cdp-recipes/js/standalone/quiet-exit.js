/**
 * Keeps the page's `beforeunload` prompt from opening, since it would bring the tab to the front, and the print
 * dialog of a page that prints as it loads. It works only if it runs before the page's own scripts, so it is added
 * once and then switched.
 */
export function quietExit() {
  if (!dispatchEvent(new Event('abb:stop-prompts', { cancelable: true }))) return;
  let [quiet, hasPrinted] = [true, false];
  addEventListener('beforeunload', (event) => quiet && event.stopImmediatePropagation(), true);
  addEventListener('abb:print', (event) => {
    if (!quiet || navigator.userActivation.hasBeenActive) return;
    hasPrinted = true;
    event.preventDefault();
  });
  addEventListener('abb:has-printed', (event) => hasPrinted && event.preventDefault());
  addEventListener('abb:allow-prompts', () => (quiet = false));
  addEventListener('abb:stop-prompts', (event) => {
    quiet = true;
    event.preventDefault();
  });
}
