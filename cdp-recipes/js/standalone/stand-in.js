/**
 * For a few seconds, does in the page's own world what a debugger would do from outside. Frame callbacks and
 * timers that are due run when `pace.js` plays a frame, and a file input outside the document can be caught.
 * @param {import('./page-events.js').PageEvents} events
 * @param {boolean} isBlind Whether the driver hears of neither dialogs nor requests. Dialogs are then dismissed.
 */
export function standIn({ ask, answer }, isBlind) {
  if (ask('abb:keep-standing-in')) return;
  const { setTimeout, clearTimeout } = window;
  /** @type {{holder: any, name: string, own: unknown, made: unknown}[]} */
  const replacements = [];
  /** @param {any} holder @param {string} name @param {(own: any) => unknown} make */
  const replace = (holder, name, make) =>
    replacements.push({ holder, name, own: holder[name], made: make(holder[name]) });

  /** @type {Map<string, {due: number, run: () => void, afterEventMs: number}>} */
  const scheduled = new Map();
  for (const [start, stop] of [
    ['setTimeout', 'clearTimeout'],
    ['requestAnimationFrame', 'cancelAnimationFrame'],
  ]) {
    const cancel = Reflect.get(window, stop);
    replace(window, start, (own) => (/** @type {any} */ act, ms = 0, /** @type {unknown[]} */ ...rest) => {
      const id = own((/** @type {unknown[]} */ ...args) => (scheduled.delete(start + id), act(...args)), ms, ...rest);
      if (typeof act !== 'function') return (cancel(id), own(act, ms));
      const run = () => (cancel(id), start === 'setTimeout' ? act(...rest) : act(performance.now()));
      const delay = Number(ms) || 0;
      scheduled.set(start + id, { due: performance.now() + delay, run, afterEventMs: window.event ? delay : Infinity });
      return id;
    });
    replace(window, stop, () => (/** @type {number} */ id) => (scheduled.delete(start + id), cancel(id)));
  }
  // See `watch-timers.js`, whose place this takes.
  answer('abb:timer-pending', (longestMs) =>
    [...scheduled.values()].some((each) => each.afterEventMs <= Number(longestMs)),
  );
  const runDue = () => {
    for (const [key, { due, run }] of [...scheduled].sort((one, other) => one[1].due - other[1].due)) {
      try {
        if (due <= performance.now() && scheduled.delete(key)) run();
      } catch (error) {
        reportError(error);
      }
    }
  };

  const { click } = HTMLElement.prototype;
  for (const name of ['click', 'showPicker']) {
    replace(HTMLInputElement.prototype, name, (own) => {
      /** @this {HTMLInputElement} */
      return function () {
        if (this.type !== 'file') return own.call(this);
        const isLoose = !this.parentNode;
        if (isLoose) document.documentElement.append(this);
        click.call(this);
        if (isLoose) this.remove();
      };
    });
  }
  for (const [name, dismissal] of Object.entries(isBlind ? { alert: undefined, confirm: false, prompt: null } : {})) {
    if (!`${Reflect.get(window, name)}`.includes('[native code]')) continue;
    replace(
      window,
      name,
      (own) =>
        (/** @type {unknown[]} */ ...args) =>
          ask('abb:dialog', `${name}\n${args[0] ?? ''}`) ? dismissal : own(...args),
    );
  }

  let requests = 0;
  /** Tells of a request, and gives the function that tells of its end. @param {unknown} method @param {unknown} url */
  const begin = (method, url) => {
    const request = {
      id: ++requests,
      method: String(method).toUpperCase(),
      url: URL.parse(String(url), document.baseURI),
    };
    ask('abb:request', JSON.stringify(request));
    return (/** @type {number} */ status, isCancelled = false) =>
      ask('abb:request', JSON.stringify({ ...request, status, isCancelled }));
  };
  if (isBlind) {
    replace(window, 'fetch', (own) => async (/** @type {any} */ what, /** @type {RequestInit | undefined} */ init) => {
      const end = begin(init?.method ?? what?.method ?? 'GET', what?.url ?? what);
      try {
        const reply = await own(what, init);
        end(reply.status || 200);
        return reply;
      } catch (error) {
        end(0, /** @type {Error} */ (error)?.name === 'AbortError');
        throw error;
      }
    });
    replace(XMLHttpRequest.prototype, 'open', (own) => {
      /** @this {XMLHttpRequest} @param {unknown[]} args */
      return function (...args) {
        const watch = () => {
          const end = begin(args[0], args[1]);
          for (const type of ['load', 'error', 'timeout', 'abort']) {
            this.addEventListener(type, () => end(this.status, type === 'abort'), { once: true });
          }
        };
        this.addEventListener('loadstart', watch, { once: true });
        return own.apply(this, args);
      };
    });
  }

  // Of a page's handlers only those in properties can be seen, as React sets them.
  answer('abb:name-listening', () => {
    for (const el of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('body *'))) {
      const listens = el.onclick || el.onmousedown || el.onpointerdown || el.ondrop;
      const isRoot = listens && Object.keys(el).some((key) => key.startsWith('_reactListening'));
      if (listens && !isRoot) ask('abb:listening', '', el);
    }
  });

  // What the page has replaced meanwhile stays its own.
  const restore = () =>
    replacements.forEach(({ holder, name, own, made }) => holder[name] === made && (holder[name] = own));
  let timer = 0;
  const prolong = () => {
    for (const { holder, name, own, made } of replacements) if (holder[name] === own) holder[name] = made;
    clearTimeout(timer);
    return (timer = setTimeout(restore, 8000));
  };
  prolong();
  answer('abb:keep-standing-in', prolong);
  answer('abb:frame', () => (prolong(), runDue()));
}
