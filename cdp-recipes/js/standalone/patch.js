/** @typedef {(holder: object | undefined, name: string, change: PropertyDescriptor) => void} Patch */

/**
 * Replaces some of the browser's functions for a few seconds. It runs in the page's own world, which is the only
 * place from which the page's calls can be seen.
 * @param {((patch: Patch, signal: AbortSignal) => void)[]} parts Their listeners end with the signal.
 */
export function patchPage(parts) {
  // One copy is enough; an earlier one that is still there stays for longer.
  if (!dispatchEvent(new Event('abb:keep-patches', { cancelable: true }))) return;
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
  for (const part of parts) part(patch, signal);
  let timer = setTimeout(() => restoring.abort(), 8000);
  /** @param {Event} event */
  const prolong = (event) => {
    event.preventDefault();
    clearTimeout(timer);
    timer = setTimeout(() => restoring.abort(), 8000);
  };
  addEventListener('abb:keep-patches', prolong, { signal });
}
