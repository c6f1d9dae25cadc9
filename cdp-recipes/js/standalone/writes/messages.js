/**
 * Holds what a page sends by a socket, and what it asks another to send: a peer, a tab of the person's, or a service
 * worker, which serves the person's tabs too. One that is refused is dropped.
 * @param {import('./hold.js').Holder} holder
 */
export function holdMessages({ wrap, isHeld, isRestricted, mayGo, reachesWorkers }) {
  /** @type {any} */
  const scope = globalThis;
  const { setTimeout, Worker } = scope;
  /** @type {WeakMap<object, Promise<unknown>>} */
  const lastSent = new WeakMap();

  /** @param {unknown} message */
  function asText(message) {
    try {
      return JSON.stringify(message);
    } catch {
      return String(message);
    }
  }

  /** @param {string} kind @param {string} name @param {string} method @param {(self: any) => string} [addressOf] */
  function hold(kind, name, method, addressOf = () => `${scope.origin}/${kind}`) {
    wrap(scope[kind]?.prototype, name, (own, self, args) => {
      const url = addressOf(self);
      // A socket that is still connecting throws.
      if (!isHeld(method, url) || self.readyState === 0) return own();
      const isBytes = args[0] instanceof ArrayBuffer || ArrayBuffer.isView(args[0]);
      if (isBytes && name === 'send') args[0] = structuredClone(args[0]);
      const isBody = isBytes || typeof args[0] === 'string' || args[0] instanceof Blob;
      const goes = mayGo({ method, url, body: isBody ? args[0] : asText(args[0]) });
      // In order, unless an earlier one waits for the person.
      const turn = Promise.race([lastSent.get(self), new Promise((resolve) => setTimeout(resolve, 200))]);
      const sent = turn.then(async () => ((await goes) ? own() : undefined));
      lastSent.set(self, Promise.allSettled([sent]));
      return /register|fetch/.test(name) ? sent : undefined;
    });
  }
  hold('WebSocket', 'send', 'WS', (socket) => socket.url);
  hold('RTCDataChannel', 'send', 'MESSAGE');
  hold('BroadcastChannel', 'postMessage', 'MESSAGE');
  hold('ServiceWorker', 'postMessage', 'MESSAGE', (worker) => worker.scriptURL);
  hold('SyncManager', 'register', 'MESSAGE');
  hold('BackgroundFetchManager', 'fetch', 'MESSAGE');
  if (!isRestricted()) return;

  // Pages do without these, as in the browsers that lack them.
  for (const name of ['WebSocketStream', 'WebTransport', 'fetchLater']) delete scope[name];

  if (!reachesWorkers) delete scope.SharedWorker;

  // A real shared worker serves the person's tabs too. This one is the tab's own, so its writes are the tab's.
  if (scope.SharedWorker) {
    scope.SharedWorker = class SharedWorker extends Worker {
      /** @param {string} url @param {string | WorkerOptions} [options] */
      constructor(url, options) {
        super(url, typeof options === 'string' ? { name: options } : options);
        const { port1, port2 } = new MessageChannel();
        this.port = port1;
        this.postMessage('abb:connect', [port2]);
      }
    };
  } else if (!scope.document) {
    scope.onconnect ??= null;
    addEventListener('message', (event) => {
      if (event.data !== 'abb:connect') return;
      event.stopImmediatePropagation();
      const connect = new MessageEvent('connect', { ports: [...event.ports], source: event.ports[0] });
      dispatchEvent(connect);
      scope.onconnect?.(connect);
    });
  }
}
