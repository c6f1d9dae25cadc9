/**
 * Holds what a script sends by `fetch`, `XMLHttpRequest` or as a beacon. One that is refused fails as it would offline.
 * @param {import('./hold.js').Holder} holder
 */
export function holdRequests({ wrap, resolved, isHeld, mayGo, isUnwatched }) {
  const { Request, XMLHttpRequest, Navigator } = globalThis;

  wrap(globalThis, 'fetch', (own, _, args) => {
    const [input, init] = args;
    const [method, url] = [String(init?.method ?? input?.method ?? 'GET'), resolved(input?.url ?? input)];
    if (!isHeld(method, url)) return own();
    return (async () => {
      // Made now, since the page may change its body before the answer comes.
      const request = new Request(input, init);
      const mime = init?.body instanceof FormData ? undefined : (request.headers.get('content-type') ?? '');
      args.splice(0, 2, request);
      if (await mayGo({ method, url, mime, body: init?.body ?? request.clone() })) return own();
      throw new TypeError('Failed to fetch');
    })();
  });

  /** @type {WeakMap<XMLHttpRequest, import('./hold.js').Write & {isAsync: boolean}>} */
  const opened = new WeakMap();
  const xhr = XMLHttpRequest.prototype;
  wrap(xhr, 'open', (own, self, [method, url, ...more]) => {
    opened.set(self, { method: String(method), url: resolved(url), isAsync: !more.length || Boolean(more[0]) });
    return own();
  });
  wrap(xhr, 'setRequestHeader', (own, self, [name, mime]) => {
    if (/^content-type$/i.test(name)) Object.assign(opened.get(self) ?? {}, { mime: String(mime) });
    return own();
  });
  wrap(xhr, 'abort', (own, self) => (opened.delete(self), own()));
  wrap(xhr, 'send', (own, self, [body]) => {
    const write = opened.get(self);
    if (!write || !isHeld(write.method, write.url)) return own();
    const fail = () => (self.open('GET', 'blob:null/held', write.isAsync), own());
    // One that cannot wait here is left to the driver.
    if (!write.isAsync) return isUnwatched() ? fail() : own();
    mayGo({ ...write, body }).then((goes) => opened.get(self) === write && (goes ? own() : fail()));
  });

  wrap(Navigator?.prototype, 'sendBeacon', (own, _, [address, body]) => {
    const url = resolved(address);
    if (!isHeld('POST', url)) return own();
    mayGo({ method: 'POST', url, body, isBeacon: true }).then((goes) => goes && own());
    return true;
  });
}
