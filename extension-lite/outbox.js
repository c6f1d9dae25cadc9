// Sends the worker's messages in order, and joins the events of a busy network into few.
//
// A page of 500 requests makes 3,500 events, and each message on a socket costs the browser time that the page needs.

/** A network is busy past this many events within that time. Until then none waits. */
const [BUSY_EVENTS, BUSY_MS] = [40, 500];
const HOLD_MS = 10;

/** @param {WebSocket} socket */
export function outboxOf(socket) {
  /** @type {string[]} */
  const held = [];
  let burst = { from: 0, count: 0 };
  const flush = () => void (held.length && socket.send(held.splice(0).join('\n')));
  const isBusy = () => {
    const now = performance.now();
    if (now - burst.from > BUSY_MS) burst = { from: now, count: 0 };
    return ++burst.count > BUSY_EVENTS;
  };
  return {
    /** An earlier gateway reads one message at a time. */
    takesLines: false,
    /** @param {{method?: string} & Record<string, any>} message */
    send(message) {
      held.push(JSON.stringify(message));
      if (!this.takesLines || !message.method?.startsWith('Network.') || !isBusy()) flush();
      else if (held.length === 1) setTimeout(flush, HOLD_MS);
    },
  };
}
