/**
 * Asks `popups.js` before the page's script opens a window.
 * @param {import('./patch.js').Patcher} patcher
 */
export function catchOpen({ patch, ask }) {
  const { open } = window;
  const { submit } = HTMLFormElement.prototype;
  const { click } = HTMLElement.prototype;

  /** @param {unknown} url @param {unknown} target @param {unknown} features */
  const diverted = (url, target, features) => ask('abb:open', `${url ?? ''}\n${target ?? ''}\n${features ?? ''}`);

  const replacements = {
    /** @param {string | URL} [url] @param {string} [target] @param {string} [features] */
    open(url, target, features) {
      if (!diverted(url, target, features)) return open.call(window, url, target, features);
      // Pages take null for a blocked popup, and then often leave for the address themselves.
      const standIn = {
        closed: false,
        opener: null,
        location: {},
        focus() {},
        blur() {},
        close() {},
        postMessage() {},
      };
      return /** @type {Window} */ (/** @type {unknown} */ (standIn));
    },
    /** @this {HTMLFormElement} */
    submit() {
      if (!ask('abb:submit', '', this)) submit.call(this);
    },
    /** A link outside the document sends no event that could be caught. @this {HTMLElement} */
    click() {
      const isLoose = this instanceof HTMLAnchorElement && !this.isConnected && !this.hasAttribute('download');
      if (!(isLoose && this.target && diverted(this.href, this.target, this.rel))) click.call(this);
    },
  };
  patch(window, 'open', { value: replacements.open });
  patch(HTMLFormElement.prototype, 'submit', { value: replacements.submit });
  patch(HTMLElement.prototype, 'click', { value: replacements.click });
}
