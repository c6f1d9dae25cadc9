/**
 * Lets `settle.js` know whether the page has put off its answer to an event: a debounced search, a mask that moves
 * the caret, a tray that goes once it has slid out. A timer that no event set is a clock or a poll, and does not count.
 * @param {import('./patch.js').Patcher} patcher
 */
export function watchTimers({ patch, answer }) {
  const MAX_DELAY_MS = 1000;
  const MAX_CHAIN = 2;
  const { setTimeout, clearTimeout } = window;
  /** @type {Map<unknown, number>} Each one's delay. */
  const pending = new Map();
  let chain = 0;
  patch(window, 'setTimeout', {
    /** @param {TimerHandler} act @param {number} [ms] @param {unknown[]} rest */
    value(act, ms = 0, ...rest) {
      const follows = chain ? chain <= MAX_CHAIN : window.event;
      if (!follows || typeof act !== 'function' || !(ms <= MAX_DELAY_MS)) return setTimeout(act, ms, ...rest);
      const depth = chain + 1;
      const id = setTimeout(() => {
        pending.delete(id);
        chain = depth;
        try {
          act.apply(window, rest);
        } finally {
          chain = 0;
        }
      }, ms);
      pending.set(id, ms);
      return id;
    },
  });
  patch(window, 'clearTimeout', { value: (/** @type {number} */ id) => (pending.delete(id), clearTimeout(id)) });
  answer('abb:timer-pending', (longestMs) => [...pending.values()].some((ms) => ms <= Number(longestMs)));
}
