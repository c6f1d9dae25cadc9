/**
 * @typedef {(holder: object | undefined, name: string, change: PropertyDescriptor) => void} Patch
 * @typedef {import('./page-events.js').PageEvents & {patch: Patch}} Patcher
 */

/**
 * Replaces some of the browser's functions for a few seconds. It runs in the page's own world, which is the only
 * place from which the page's calls can be seen.
 * @param {import('./page-events.js').PageEvents} events
 * @param {string} name Of this set of parts.
 * @param {((patcher: Patcher) => void)[]} parts Their listeners end with the patches.
 */
export function patchPage({ ask, answer }, name, parts) {
  // One copy is enough; an earlier one that is still there stays for longer.
  if (ask(`abb:keep-${name}`)) return;
  const { setTimeout, clearTimeout } = window;
  const restoring = new AbortController();
  const { signal } = restoring;
  /** @type {Patch} */
  const patch = (holder, name, change) => {
    const own = holder && Object.getOwnPropertyDescriptor(holder, name);
    if (!own || !Reflect.defineProperty(holder, name, change)) return;
    signal.addEventListener('abort', () => {
      // What the page has replaced meanwhile stays its own.
      const now = Object.getOwnPropertyDescriptor(holder, name);
      if (now?.value === change.value && now?.get === change.get) Reflect.defineProperty(holder, name, own);
    });
  };
  for (const part of parts) part({ patch, ask, answer: (type, listener) => answer(type, listener, signal) });
  let timer = 0;
  const prolong = () => {
    clearTimeout(timer);
    return (timer = setTimeout(() => restoring.abort(), 8000));
  };
  prolong();
  answer(`abb:keep-${name}`, prolong, signal);
}
