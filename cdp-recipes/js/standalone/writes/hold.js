/**
 * @typedef {object} Rules
 * @property {[hosts: string, level: string][]} levels The narrowest pattern first.
 * @property {string} tab Tells this tab's frames and workers from another's.
 * @property {boolean} isRestricted For a worker, which does not know what page it serves.
 * @property {boolean} reachesWorkers Whether the driver gives workers this script too.
 * @typedef {{method: string, url: string, mime?: string, body?: unknown, isBeacon?: boolean}} Write
 * @typedef {((report: string) => void) | undefined} Tell
 * @typedef {object} Holder
 * @property {boolean} reachesWorkers
 * @property {(url: unknown) => string} resolved
 * @property {(url?: string) => boolean} isRestricted Whether this page's site, or that of the address, is below `full`.
 * @property {(method: string, url: string) => boolean} isHeld
 * @property {(write: Write) => Promise<boolean>} mayGo
 * @property {() => void} announceForm Keeps the call that caused it from ending before the browser has reported it.
 * @property {() => boolean} isUnwatched Whether nobody would hold what the browser sends, or what the next document does.
 * @property {(holder: any, name: string, around: (own: () => any, self: any, args: any[]) => unknown) => void} wrap
 */

/**
 * Holds each write of a document or a worker until the driver has answered. It runs in the page's own world.
 *
 * The browser cannot hold a socket's messages, and it sends every request that it holds once the debugger leaves.
 * What waits here is never sent without an answer, so a page stays closed when its driver has gone.
 * @param {Rules} rules @param {Tell} tell @param {((holder: Holder) => void)[]} parts
 */
export function holdWrites(rules, tell, parts) {
  const KEY = Symbol.for('abb.writes');
  const MAX_WAITING = 500;
  const MAX_BODY = 100_000;
  const RETRY_MS = 3000;
  /** @type {any} */
  const scope = globalThis;
  if (scope[KEY]) return void scope[KEY].renew(rules, tell);
  const { setTimeout, document, Request, Response } = scope;

  /** @type {Map<number, {since: number, settle: (goes: boolean) => void}>} */
  const waiting = new Map();
  /** What was not sent. It stays so when the person takes the tab, since the page may try it again.
   * @type {Map<string, {call: number, isRetried: boolean, refusedAt: number}>} */
  const unsent = new Map();
  let [lastId, calls, isPersons, touchedAt] = [0, 0, false, 0];

  const { postMessage } = BroadcastChannel.prototype;
  /** @type {BroadcastChannel} Tells the tab's other frames and its workers that the person has taken it. */
  let others;
  function hearOthers() {
    others = new BroadcastChannel('abb:writes');
    others.onmessage = ({ data }) => (isPersons ||= data === rules.tab);
  }
  // A worker gets this script before its own address. Whatever needs that address then crashes the tab.
  if (document) hearOthers();
  else addEventListener('message', hearOthers, { once: true });
  const ownSites = () => (document ? [location.href, scope.origin, ...(location.ancestorOrigins ?? [])] : []);

  /** @param {string} address */
  function isBelowFull(address) {
    const host = URL.parse(address.replace(/^blob:/, ''))?.hostname.replace(/\.$/, '');
    /** @param {[string, string]} rule */
    const covers = ([hosts]) => (hosts.startsWith('*') ? `.${host}`.endsWith(hosts.slice(1)) : hosts === host);
    return Boolean(host) && (rules.levels.find(covers)?.[1] ?? 'full') !== 'full';
  }

  /** @type {Holder['isRestricted']} */
  const isRestricted = (url = '') => !isPersons && (rules.isRestricted || [url, ...ownSites()].some(isBelowFull));

  /** @param {FormData} form */
  const fieldsOf = (form) =>
    new URLSearchParams(
      [...form].map(([name, value]) => [name, value instanceof File ? `(file ${value.name})` : value]),
    );

  // Browsers keep the body of some forms from the driver, and the person is to see their fields.
  addEventListener('formdata', ({ formData }) => {
    if (isRestricted()) tell?.(JSON.stringify({ form: String(fieldsOf(formData)).slice(0, MAX_BODY) }));
  });

  /** @param {any} body @returns {Promise<[mime: string, text: string | null]>} Null for what is too long to judge. */
  async function described(body) {
    if (body instanceof FormData) body = fieldsOf(body);
    if (body instanceof ReadableStream || (body?.size ?? body?.byteLength) > MAX_BODY) return ['', null];
    const whole = body instanceof Request ? body : new Response(body);
    const text = await whole.text();
    return [whole.headers.get('content-type') ?? '', text.length > MAX_BODY ? null : text];
  }

  /** @type {Holder['mayGo']} */
  async function mayGo({ method, url, mime, body, isBeacon }) {
    const [since, during] = [performance.now(), scope.event?.type ?? ''];
    const isInput = !isBeacon && /click|^(mouse|pointer|key)|^(submit|change|input|drop)$/.test(during);
    const cause = /unload|pagehide|visibilitychange/.test(during) ? 'exit' : isInput ? 'input' : 'unknown';
    const id = ++lastId;
    // Reading the body takes a moment, in which the call that caused this must not end.
    tell?.(JSON.stringify({ id, isComing: true }));
    const [ownMime, text] = await described(body).catch(() => ['', null]);
    const print = `${method} ${url} ${text?.slice(0, 1000)}`;
    const before = unsent.get(print);
    if (isPersons || waiting.size >= MAX_WAITING) return isPersons && !before;
    // A page that has tried it twice in one call of an agent's goes on by itself, whatever the next call does.
    const isRetried = !!before && since - before.refusedAt < RETRY_MS && (before.isRetried || before.call === calls);
    const tried = { call: calls, isRetried, refusedAt: -Infinity };
    if (before || unsent.size < MAX_WAITING) unsent.set(print, tried);
    const answered = new Promise((settle) => waiting.set(id, { since, settle }));
    const write = { method: method.toUpperCase(), url, mime: mime ?? ownMime, body: text };
    tell?.(JSON.stringify({ id, write, cause: isRetried && !isInput ? 'retry' : cause }));
    const goes = (await answered) && !(isPersons && before);
    if (goes) unsent.delete(print);
    tried.refusedAt = performance.now();
    return goes;
  }

  /** Of what waits, only that goes which came after this time. */
  function release(from = Infinity) {
    for (const { since, settle } of waiting.values()) settle(since >= from);
    waiting.clear();
  }

  function leaveToPerson() {
    isPersons = true;
    if (others) postMessage.call(others, rules.tab);
  }

  /** A new frame gets this script only while a driver is there. No other sign of that is at hand at once. */
  function hasDriver() {
    const frame = document.createElementNS('http://www.w3.org/1999/xhtml', 'iframe');
    try {
      return KEY in document.documentElement.appendChild(frame).contentWindow;
    } catch {
      // In a sandbox the new frame has another origin.
      return true;
    } finally {
      frame.remove();
    }
  }

  function isUnwatched() {
    if (isPersons || (document && hasDriver())) return false;
    // Without a driver, input to a tab that is shown can only be the person's.
    if (!touchedAt || document.hidden) return true;
    leaveToPerson();
    release(touchedAt);
    return false;
  }

  /** Only the driver knows whether it gave this input. @param {Event} event */
  function onInput({ isTrusted, timeStamp }) {
    if (!isTrusted || document.hidden || !isRestricted()) return;
    touchedAt ||= timeStamp;
    tell?.(JSON.stringify({ touchedMsAgo: Math.max(0, Math.round(performance.now() - timeStamp)) }));
    setTimeout(() => touchedAt && isUnwatched(), 250);
  }
  if (document) for (const type of ['pointerdown', 'keydown']) addEventListener(type, onInput, true);

  for (const part of parts) {
    part({
      ...{ isRestricted, mayGo, isUnwatched, reachesWorkers: rules.reachesWorkers },
      announceForm: () => tell?.(JSON.stringify({ isComing: true })),
      resolved: (url) => URL.parse(String(url), document?.baseURI ?? location.href)?.href ?? '',
      isHeld: (method, url) =>
        !/^(get|head|options)$/i.test(method) && (isPersons ? unsent.size > 0 : isRestricted(url)),
      wrap(holder, name, around) {
        if (!holder?.[name]) return;
        holder[name] = new Proxy(holder[name], {
          apply: (own, self, args) => around(() => Reflect.apply(own, self, args), self, args),
        });
      },
    });
  }

  const forDriver = {
    /** Comes before an agent's input. @param {Rules} newRules @param {Tell} newTell From a driver that is new here. */
    renew(newRules, newTell) {
      if (newRules.tab !== rules.tab) release();
      [rules, tell, isPersons, calls] = [newRules, newTell ?? tell, false, calls + 1];
    },
    /** @param {{id: number, goes: boolean, isPersons: boolean}} answer */
    hear({ id, goes, isPersons: isTheirs }) {
      touchedAt = 0;
      if (isTheirs && !isPersons) leaveToPerson();
      waiting.get(id)?.settle(goes);
      waiting.delete(id);
    },
  };
  Object.defineProperty(scope, KEY, { value: forDriver });
}
