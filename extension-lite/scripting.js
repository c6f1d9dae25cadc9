// For a tab without a debugger: injects what the gateway names, and passes on that tab's navigations.
import { evaluate } from './evaluate.js';

/** A frozen or busy page starts an injection whenever it wakes. After this long, it must not. */
const START_WITHIN_MS = 5000;
/** Firefox also aborts a load that it moves to another process, and then begins it again. */
const FIREFOX_ABORT = 'Error code 2152398850';
const RESTART_WITHIN_MS = 2000;
const NAVIGATION_EVENTS = /** @type {const} */ ([
  'onBeforeNavigate',
  'onCommitted',
  'onDOMContentLoaded',
  'onCompleted',
  'onErrorOccurred',
  'onHistoryStateUpdated',
  'onReferenceFragmentUpdated',
]);

/** These run in the page. @type {Record<string, (latest: number, ...args: string[]) => unknown>} */
const IN_PAGE = {
  ping: () => true,
  call: (latest, name, args) =>
    Date.now() > latest
      ? 'late'
      : Reflect.get(globalThis, 'abb')
          ?.run(name, JSON.parse(args))
          .catch((/** @type {Error} */ error) => `?${error.stack}`),
  evaluate,
};

/** @param {{target: any, world: any, files?: string[], func: string, args?: string[]}} injection */
async function inject({ target, world, files, func, args = [] }) {
  const what = files ? { files } : { func: IN_PAGE[func], args: [Date.now() + START_WITHIN_MS, ...args] };
  const [outcome] = await chrome.scripting.executeScript(
    /** @type {any} */ ({ target, world, injectImmediately: true, ...what }),
  );
  return outcome;
}

/** Files are read before they are sent, so what follows one waits until it has run. @type {Map<string, Promise<unknown>>} */
const installing = new Map();

/** @param {Parameters<typeof inject>[0]} injection */
export function injectInOrder(injection) {
  const [documentId] = injection.target.documentIds;
  const outcome = Promise.resolve(installing.get(documentId)).then(() => inject(injection));
  if (injection.files?.[0].startsWith('page')) {
    /** @type {Promise<unknown>} */
    const done = outcome
      .catch(() => {})
      .then(() => installing.get(documentId) === done && installing.delete(documentId));
    installing.set(documentId, done);
  }
  return outcome;
}

/** @type {Set<number | undefined>} */
const watched = new Set();

/** @param {[number, boolean]} request */
export const watch = ([tabId, on]) => void (on ? watched.add(tabId) : watched.delete(tabId));

export const unwatchAll = () => watched.clear();

/** @param {(message: object) => void} send */
export function forwardPageEvents(send) {
  /** @param {number | undefined} tabId @param {string} method @param {object} params */
  const tell = (tabId, method, params) =>
    void (watched.has(tabId) && send({ sessionId: `tab-${tabId}`, method, params }));
  /** @type {Map<string, number>} Timers, by frame. */
  const aborts = new Map();
  for (const name of NAVIGATION_EVENTS) {
    chrome.webNavigation[name].addListener(
      (/** @type {{tabId: number, frameId: number, error?: string}} */ details) => {
        const { tabId, frameId, error } = details;
        const frame = `${tabId} ${frameId}`;
        const pass = () => (aborts.delete(frame), tell(tabId, name, details));
        clearTimeout(aborts.get(frame));
        if (error === FIREFOX_ABORT) aborts.set(frame, setTimeout(pass, RESTART_WITHIN_MS));
        else pass();
      },
    );
  }
  chrome.runtime.onMessage.addListener(
    ({ report }, { tab, frameId }) => report && tell(tab?.id, 'report', { report, frameId }),
  );
  chrome.tabs.onRemoved.addListener((tabId) => tell(tabId, 'gone', {}));
  chrome.tabs.onReplaced.addListener((_, formerId) => tell(formerId, 'gone', {}));
}
