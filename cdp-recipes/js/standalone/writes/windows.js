/**
 * Keeps a page from getting to a document whose writes nobody holds: in a window of its own, or in this one once the
 * driver has gone. A form that stays in the tab is held by the driver.
 * @param {import('./hold.js').Holder} holder
 */
export function holdWindows({ wrap, resolved, isRestricted, isUnwatched, announceForm }) {
  if (!globalThis.document) return;
  const { CustomEvent } = window;
  const { getAttribute, setAttribute } = Element.prototype;
  const { requestSubmit } = HTMLFormElement.prototype;
  let hasModifier = false;

  /** @param {string} target */
  const isInTab = (target) =>
    /^_(self|parent|top)$/i.test(target) || document.querySelector(`:is(iframe,frame)[name="${CSS.escape(target)}"]`);

  /** True for a form that is a write to hold. @param {HTMLFormElement} form @param {HTMLElement | null} [submitter] */
  function keepInTab(form, submitter) {
    /** @param {string} name */
    const setting = (name) => submitter?.getAttribute(`form${name}`) ?? getAttribute.call(form, name);
    if (!/^post$/i.test(setting('method') ?? '') || !isRestricted(resolved(setting('action') ?? ''))) return false;
    if (!isInTab(setting('target') || document.querySelector('base[target]')?.getAttribute('target') || '_self')) {
      setAttribute.call(form, 'target', '_self');
      submitter?.removeAttribute('formtarget');
    }
    return true;
  }

  /** @param {any} event */
  function onSubmit(event) {
    const [form] = event.composedPath();
    if (!(form instanceof HTMLFormElement) || !keepInTab(form, event.submitter) || event.type !== 'submit') return;
    const isLost = isUnwatched();
    /** Added now, it comes after the page's own listeners. @param {Event} last */
    const announce = (last) => last === event && !event.defaultPrevented && announceForm();
    if (!isLost && !hasModifier) return event.currentTarget.addEventListener('submit', announce, { once: true });
    event.preventDefault();
    event.stopImmediatePropagation();
    if (isLost) return;
    // A modifier key would send it to a new window too. In a hidden tab a message comes sooner than a timer.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => ((hasModifier = false), requestSubmit.call(form, event.submitter));
    port2.postMessage(null);
    announceForm();
  }

  /** @param {any} event */
  function onInput(event) {
    hasModifier = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || event.button > 0;
    // A form's events do not leave its shadow root.
    for (const node of event.composedPath()) {
      if (node instanceof ShadowRoot) node.addEventListener('submit', onSubmit, true);
    }
  }

  // `catch-open.js` sends the second, and this hears it before `popups.js` does.
  for (const type of ['submit', 'abb:submit']) addEventListener(type, onSubmit, true);
  for (const type of ['keydown', 'click', 'auxclick']) addEventListener(type, onInput, true);
  wrap(HTMLFormElement.prototype, 'submit', (own, form) => {
    if (!keepInTab(form)) return own();
    if (!isUnwatched()) (announceForm(), own());
  });

  wrap(window, 'open', (own, _, [url, target]) => {
    if (!isRestricted(resolved(url ?? '')) || (target && isInTab(String(target)))) return own();
    // Soon after input, `popups.js` has it opened as a tab of the agent's.
    if (url) dispatchEvent(new CustomEvent('abb:open', { cancelable: true, detail: `${url}\n\n` }));
    return null;
  });

  Reflect.get(window, 'navigation')?.addEventListener('navigate', (/** @type {any} */ event) => {
    const leaves = !event.destination.sameDocument && event.navigationType !== 'traverse';
    if (leaves && isRestricted() && isUnwatched()) event.preventDefault();
  });
}
