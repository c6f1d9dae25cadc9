// The JavaScript client of Agent Browser Bridge, for Node 18 or later. `abb client` prints it.
import { createHash, createHmac, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { Agent, request } from 'node:http';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';

const DEFAULT_PORT = 18777;
const PROBE_MS = 5000;
/** The gateway keeps a call's deadline, and tells more of it than a client could. */
const GRACE_MS = 5000;
const LONGEST_CALL_MS = 3600000;

/** A failure. `code` is the gateway's `error`, and `body` its whole reply. */
export class BridgeError extends Error {
  /** @param {{error: string, message: string, hint?: string, recoverable?: boolean, [detail: string]: any}} body
   * @param {number} [status] */
  constructor(body, status) {
    super(body.message);
    this.name = new.target.name;
    this.code = body.error;
    this.hint = body.hint;
    this.recoverable = body.recoverable ?? true;
    this.status = status;
    this.body = body;
  }
}

/** There is no gateway, or it has no browser, so the action did not begin. A timeout is never this. */
export class BridgeUnavailableError extends BridgeError {}

/** @param {string} message */
const unavailable = (message) =>
  new BridgeUnavailableError({ error: 'gateway_unavailable', message, hint: 'Run `abb restart`, or `abb setup`.' });

/**
 * @typedef {object} Options
 * @property {string} [agent] Who is calling (ABB_AGENT)
 * @property {string} [home] The gateway's home folder (ABB_HOME, else the usual one)
 * @property {number} [port] (the one that the gateway published, else ABB_PORT, else 18777)
 * @property {string} [token] (ABB_TOKEN, else the one in the home folder)
 * @property {string} [url] What `abb pair` printed, for a gateway on another machine (ABB_URL)
 * @property {number} [timeoutMs] For each call that sets none
 */

function usualHome() {
  const { ABB_HOME, APPDATA, XDG_CONFIG_HOME } = process.env;
  const isWindows = process.platform === 'win32';
  const shared = join(homedir(), '.config', 'agent-browser-bridge');
  const settings = isWindows ? APPDATA : XDG_CONFIG_HOME;
  const usual = settings ? join(settings, 'agent-browser-bridge') : shared;
  return ABB_HOME || (isWindows && (existsSync(shared) || !existsSync(usual)) ? shared : usual);
}

/** @param {string} reason @param {string} message */
function refused(reason, message) {
  const hint = 'Ask the person to run `abb pair NAME`, and set ABB_URL to what it prints.';
  return new BridgeError({ error: 'pairing_refused', reason, message, hint, recoverable: false });
}

/** Has an agent's sockets lead to a paired gateway. None is used before its certificate has fitted the pin.
 * @param {Agent} sockets @param {string} url */
function pin(sockets, url) {
  const [, token, place, digits, wanted] =
    /^["']?abb:\/\/([\da-f]{64})@(.+):(\d{1,5})\/([\da-f]{64})["']?$/i.exec(url) ?? [];
  if (!token) throw refused('malformed', 'ABB_URL is not a whole string of `abb pair`.');
  const port = Number(digits);
  /** @param {unknown} _ @param {(error: Error | null, socket?: unknown) => void} done */
  function createConnection(_, done) {
    const socket = connectTls({ host: place.replace(/[[\]]/g, ''), port, rejectUnauthorized: false });
    socket.once('error', () => done(unavailable(`No gateway answers at ${place}:${port}.`)));
    socket.once('secureConnect', () => {
      const shown = createHash('sha256').update(socket.getPeerCertificate().raw).digest('hex');
      if (shown === wanted.toLowerCase()) return done(null, socket.removeAllListeners('error'));
      socket.destroy();
      done(refused('certificate', `${place}:${port} shows another certificate than the pairing names.`));
    });
  }
  Object.assign(sockets, { createConnection });
  return { port, token };
}

/** @param {Options} options */
function connect({
  agent = process.env.ABB_AGENT,
  home = usualHome(),
  url = process.env.ABB_URL,
  timeoutMs,
  ...given
}) {
  // An agent of its own, so that no proxy setting applies.
  const sockets = new Agent({ keepAlive: !url });
  const paired = url?.trim() && pin(sockets, url.trim());
  /** @param {string} name */
  const stored = async (name) => (await readFile(join(home, name), 'utf8').catch(() => '')).trim();

  /** @param {number} port @param {string} path @param {Record<string, string>} headers @param {object} fields
   * @param {number} waitMs @returns {Promise<{status?: number, body: any}>} */
  const post = (port, path, headers, fields, waitMs) =>
    new Promise((resolve, reject) => {
      const signal = AbortSignal.timeout(waitMs);
      /** @param {Error} cause */
      const lost = (cause) => {
        if (cause instanceof BridgeError) return reject(cause);
        const [error, message] = signal.aborted
          ? ['timeout', `The gateway did not answer within ${waitMs} ms.`]
          : ['gateway_unavailable', `The gateway on port ${port} did not answer: ${cause.message}`];
        reject(new BridgeError({ error, message, delivered: 'unknown' }));
      };
      const target = { host: '127.0.0.1', port, path, method: 'POST', headers, agent: sockets, signal };
      const sent = request(target, (reply) => {
        const read = async () => JSON.parse(Buffer.concat(await reply.toArray()).toString());
        read().then((body) => resolve({ status: reply.statusCode, body }), lost);
      });
      sent.on('error', lost).end(Buffer.from(JSON.stringify(fields)));
    });

  /** Read anew each time, since the gateway may restart. It proves that it knows the token before it gets it. */
  async function find(waitMs = PROBE_MS) {
    if (paired) return paired;
    const published = /"port":\s*(\d+)/.exec(await stored('gateway.json'))?.[1];
    const port = given.port ?? Number(published || process.env.ABB_PORT || DEFAULT_PORT);
    const token = given.token ?? (process.env.ABB_TOKEN || (await stored('token')));
    const nonce = randomBytes(16).toString('hex');
    const { body } = await post(port, `/health?nonce=${nonce}`, {}, {}, waitMs).catch((error) => {
      throw error.code === 'timeout' ? error : unavailable(error.message);
    });
    if (!body?.proof) throw unavailable(`Another program has port ${port}.`);
    if (body.proof !== createHmac('sha256', token).update(`gateway:${port}:${nonce}`).digest('hex')) {
      const message = `This is not the token of the gateway on port ${port}.`;
      throw new BridgeError({ error: 'token_required', message, recoverable: false }, 401);
    }
    return { port, token };
  }

  /** Runs any action, and gives its data. @param {string} action @param {object} [fields] @returns {Promise<any>} */
  async function call(action, fields = {}) {
    const whole = { timeoutMs, ...fields };
    const { port, token } = await find(Math.min(PROBE_MS, whole.timeoutMs ?? PROBE_MS));
    // Node sends a header's characters as single bytes.
    const headers = { 'X-ABB-Token': token, ...(agent && { 'X-ABB-Agent': Buffer.from(agent).toString('latin1') }) };
    const waitMs = (whole.timeoutMs ?? LONGEST_CALL_MS) + GRACE_MS;
    const { status, body } = await post(port, `/${encodeURIComponent(action)}`, headers, whole, waitMs);
    if (body.ok) return body.data ?? body;
    throw new (status === 503 ? BridgeUnavailableError : BridgeError)(body, status);
  }

  /** Whether the gateway runs and has a browser. It never throws. */
  const isReady = async () =>
    (await call('health', { timeoutMs: PROBE_MS }).catch(() => null))?.extensionConnected === true;

  /** @param {number | {timeoutMs?: number}} [patience] In ms (30000) */
  async function waitUntilReady(patience = {}) {
    const until = Date.now() + (typeof patience === 'number' ? patience : (patience.timeoutMs ?? 30000));
    while (!(await isReady())) {
      if (Date.now() >= until) return void (await call('tabs'));
      await sleep(100);
    }
  }

  return { call, isReady, waitUntilReady };
}

/** Each method takes its action's fields, gives its data, and throws a BridgeError. @param {Options} [options] */
export function createClient(options = {}) {
  const { call, isReady, waitUntilReady } = connect(options);
  return {
    call,
    isReady,
    waitUntilReady,
    /** List the open tabs. A site that is not granted shows its host alone.
     * @param {{tree?: boolean} & InBrowser} [fields]
     * @returns {Promise<{tabs: Array<{id: number, browser: string, profile: string, windowId: number | null, index: number | null, active: boolean | null, pinned: boolean | null, discarded: boolean | null, frozen: boolean | null, status: string | null, title: string, url: string, granted: boolean, owner: string | null, current: boolean}>, tree?: Array<any> | null}>} */
    tabs: (fields) => call('tabs', fields),
    /** Make a tab your current one, and hold it.
     * @param {{follow?: boolean} & InTab} [fields]
     * @returns {Promise<{url: string, title: string} & {tabId: number, browser: string}>} */
    use: (fields) => call('use', fields),
    /** Close a tab, or every tab that you opened.
     * @param {{mine?: boolean} & InTab} [fields]
     * @returns {Promise<{closed: Array<number>, closedTitle: string | null, closedUrl: string | null} & {tabId: number, browser: string}>} */
    close: (fields) => call('close', fields),
    /** Bring a tab to the front. This interrupts the person; no other action needs it.
     * @param {{focusWindow?: boolean, restoreAfterMs?: number} & InTab} [fields]
     * @returns {Promise<{url: string, title: string} & {tabId: number, browser: string}>} */
    activate: (fields) => call('activate', fields),
    /** Pin or unpin a tab.
     * @param {{pinned?: boolean} & InTab} [fields]
     * @returns {Promise<{pinned: boolean | null} & {tabId: number, browser: string}>} */
    pin: (fields) => call('pin', fields),
    /** Hold a tab, so that other agents cannot write to it.
     * @param {{ttlMs?: number} & InTab} [fields]
     * @returns {Promise<{} & {tabId: number, browser: string}>} */
    claim: (fields) => call('claim', fields),
    /** Give up your hold on a tab.
     * @param {{} & InTab} [fields]
     * @returns {Promise<{released: boolean} & {tabId: number, browser: string}>} */
    release: (fields) => call('release', fields),
    /** Open a page in a new background tab, which becomes your current one.
     * @param {{url: string, reuse?: boolean, window?: boolean, focus?: boolean, group?: any, background?: boolean, waitMs?: number} & InTab & {snapshot?: boolean}} fields
     * @returns {Promise<{url: string, title: string, granted: boolean, redirected: boolean, status: number | null, waitTimedOut: boolean, requestedUrl: string, openedNewTab: boolean, snapshot?: string | null, playbooks?: Array<{name: string, site: string, origin?: string | null, description: string, params: Array<string>, problem?: string | null}>} & {tabId: number, browser: string} & Followed>} */
    open: (fields) => call('open', fields),
    /** Go to an address in your current tab, or in a new background tab if you have none.
     * @param {{url?: string, search?: string, newTab?: boolean, active?: boolean, waitMs?: number} & InTab & {snapshot?: boolean}} [fields]
     * @returns {Promise<{url: string, title: string, granted: boolean, redirected: boolean, status: number | null, waitTimedOut: boolean, requestedUrl: string, openedNewTab: boolean, snapshot?: string | null, playbooks?: Array<{name: string, site: string, origin?: string | null, description: string, params: Array<string>, problem?: string | null}>} & {tabId: number, browser: string} & Followed>} */
    navigate: (fields) => call('navigate', fields),
    /** Go back in the tab's history.
     * @param {{} & InTab & {snapshot?: boolean}} [fields]
     * @returns {Promise<{url: string, title: string, granted: boolean, redirected: boolean, status: number | null, waitTimedOut: boolean} & {tabId: number, browser: string} & Followed>} */
    back: (fields) => call('back', fields),
    /** Go forward in the tab's history.
     * @param {{} & InTab & {snapshot?: boolean}} [fields]
     * @returns {Promise<{url: string, title: string, granted: boolean, redirected: boolean, status: number | null, waitTimedOut: boolean} & {tabId: number, browser: string} & Followed>} */
    forward: (fields) => call('forward', fields),
    /** Load the page again.
     * @param {{} & InTab & {snapshot?: boolean}} [fields]
     * @returns {Promise<{url: string, title: string, granted: boolean, redirected: boolean, status: number | null, waitTimedOut: boolean} & {tabId: number, browser: string} & Followed>} */
    refresh: (fields) => call('refresh', fields),
    /** Open a tab's address again in a new background tab, which becomes your current one.
     * @param {{} & InTab & {snapshot?: boolean}} [fields]
     * @returns {Promise<{url: string, title: string, granted: boolean, redirected: boolean, status: number | null, waitTimedOut: boolean, requestedUrl: string, openedNewTab: boolean, snapshot?: string | null, playbooks?: Array<{name: string, site: string, origin?: string | null, description: string, params: Array<string>, problem?: string | null}>} & {tabId: number, browser: string} & Followed>} */
    duplicate: (fields) => call('duplicate', fields),
    /** Tell the tab's address and title.
     * @param {{} & InTab} [fields]
     * @returns {Promise<{url: string, title: string, granted: boolean} & {tabId: number, browser: string}>} */
    url: (fields) => call('url', fields),
    /** Show the page as roles, names and refs to act on. After the first, only what changed.
     * @param {{full?: boolean, whole?: boolean, interactive?: boolean, boxes?: boolean, maxTokens?: number, cursor?: string, includeHidden?: boolean} & InTab & Element} [fields]
     * @returns {Promise<{snapshot: string, incremental: boolean, truncated: boolean, cursor?: string | null, hiddenChars?: number} & {tabId: number, browser: string}>} */
    snapshot: (fields) => call('snapshot', fields),
    /** Find elements by text, or role and name, and show their refs in context.
     * @param {{text?: string, role?: string, name?: string, limit?: number, includeHidden?: boolean} & InTab} [fields]
     * @returns {Promise<{snapshot: string, count: number, truncated: boolean, hiddenChars?: number} & {tabId: number, browser: string}>} */
    find: (fields) => call('find', fields),
    /** Read the page's main content, one element's, an editor's whole document, or a PDF.
     * @param {{format?: "text" | "markdown" | "html" | "raw" | "chat", includeLinks?: boolean, returnHtml?: boolean, maxChars?: number, offset?: number, includeHidden?: boolean, from?: string, pages?: string} & InTab & Element} [fields]
     * @returns {Promise<{title: string, url: string, text?: string | null, markdown?: string | null, html?: string | null, turns?: Array<{role: string, text: string}>, charCount: number, truncated: boolean, nextOffset?: number | null, hiddenChars?: number, usedSelector: string, selectorMatched?: boolean | null, frameId: number, frameCount: number, links?: Array<{index: number, text: string, href: string, visible: boolean}> | null, blocker?: {type: string, hint: string} | null, pdf?: string | null, pages?: number | null, nextPage?: number | null, note?: string | null} & {tabId: number, browser: string}>} */
    read: (fields) => call('read', fields),
    /** List the page's links.
     * @param {{selector?: string, text?: string} & InTab} [fields]
     * @returns {Promise<{links: Array<{index: number, text: string, href: string, visible: boolean}>, truncated?: boolean} & {tabId: number, browser: string}>} */
    links: (fields) => call('links', fields),
    /** List the page's frames.
     * @param {{} & InTab} [fields]
     * @returns {Promise<{frameCount: number, frames: Array<{frameId: number, url: string, error?: string | null, info?: {isMainFrame: boolean, href: string, title: string, readyState: string, designMode: string, bodyIsContentEditable: boolean, inputCount: number, bodyTextLength: number} | null}>} & {tabId: number, browser: string}>} */
    frames: (fields) => call('frames', fields),
    /** Tell of open modals, scroll areas, search boxes, and any captcha, login wall or consent banner.
     * @param {{} & InTab} [fields]
     * @returns {Promise<{modals: Array<{ref?: string | null, selector: string, name: string}>, scrollables: Array<{ref?: string | null, selector: string, name: string}>, searchBoxes: Array<{ref?: string | null, selector: string, name: string}>, blocker: {type: string, hint: string} | null} & {tabId: number, browser: string}>} */
    inspect: (fields) => call('inspect', fields),
    /** Wait until every given condition holds, for at most timeoutMs (10000).
     * @param {{url?: string, count?: number, idleMs?: number, js?: string, ms?: number, stableMs?: number, state?: "appear" | "disappear"} & InTab & Element} [fields]
     * @returns {Promise<{elapsedMs: number, url: string, text?: string | null} & {tabId: number, browser: string}>} */
    wait: (fields) => call('wait', fields),
    /** Take a picture of the viewport, the full page or an element, without showing the tab.
     * @param {{full?: boolean, format?: "png" | "jpeg", quality?: number, annotate?: boolean, maxSide?: number, out?: string, compare?: string} & InTab & Element} [fields]
     * @returns {Promise<{dataUrl: string, width: number, height: number, format: "png" | "jpeg", scale?: number | null, changedShare?: number, changedBoxes?: Array<{x: number, y: number, width: number, height: number}>, omittedBoxes?: number | null, sizeDiffers?: string | null} & {tabId: number, browser: string}>} */
    screenshot: (fields) => call('screenshot', fields),
    /** Get the rows of the page's table, grid or cards, with their links.
     * @param {{all?: boolean, item?: string, fields?: Record<string, any>, next?: string, key?: string, limit?: number, delayMs?: number, includeHidden?: boolean, out?: string, format?: "json" | "jsonl" | "csv"} & InTab & Element & {force?: boolean, allowNonLink?: boolean} & {snapshot?: boolean}} [fields]
     * @returns {Promise<{columns: Array<string>, count: number, pages: number, complete: boolean, stoppedBy?: string | null, note?: string | null, repeats?: number, others: Array<{ref: string, count: number, sample: string}>, hiddenChars?: number, rows: Array<any>, path?: string | null} & {tabId: number, browser: string} & Followed>} */
    extract: (fields) => call('extract', fields),
    /** Click an element or a point.
     * @param {{x?: number, y?: number, button?: "left" | "middle" | "right", clickCount?: number, modifiers?: Array<string>, dryRun?: boolean, synthetic?: boolean, keepOpener?: boolean} & InTab & Element & {force?: boolean, allowNonLink?: boolean} & {snapshot?: boolean}} [fields]
     * @returns {Promise<{clicked?: {tag: string, text: string, href?: string | null, isLink: boolean, isButtonLike: boolean, destructive: boolean, blocked?: boolean | null} | null, wouldClick?: {tag: string, text: string, href?: string | null, isLink: boolean, isButtonLike: boolean, destructive: boolean, blocked?: boolean | null} | null, trusted?: boolean | null} & {tabId: number, browser: string} & Followed>} */
    click: (fields) => call('click', fields),
    /** Set a field or editor to a value, or a whole form with `fields`.
     * @param {{value?: any, secret?: string, fields?: Array<{ref?: string, selector?: string, text?: string, href?: string, role?: string, name?: string, index?: number, frameId?: number, waitMs?: number, value?: any, secret?: string}>, submit?: boolean} & InTab & Element & {force?: boolean, allowNonLink?: boolean} & {snapshot?: boolean}} [fields]
     * @returns {Promise<{value?: string | null, verified: boolean, fields?: Array<{value?: any | any, verified: boolean}>} & {tabId: number, browser: string} & Followed>} */
    fill: (fields) => call('fill', fields),
    /** Add text to a field or editor, by default the focused one, or replace a part of its text.
     * @param {{value?: any, secret?: string, clear?: boolean, at?: "end" | "caret", replace?: string, method?: "text" | "html" | "keys", submit?: boolean, allowNonInput?: boolean} & InTab & Element & {force?: boolean, allowNonLink?: boolean} & {snapshot?: boolean}} [fields]
     * @returns {Promise<{value?: string | null, verified: boolean, insertedChars: number, beforeLength: number, afterLength: number, preview?: string | null} & {tabId: number, browser: string} & Followed>} */
    type: (fields) => call('type', fields),
    /** Choose an option in any kind of list, opening and searching it as needed.
     * @param {{value?: any, values?: Array<string>} & InTab & Element & {force?: boolean, allowNonLink?: boolean} & {snapshot?: boolean}} [fields]
     * @returns {Promise<{selected: Array<string>, verified: boolean} & {tabId: number, browser: string} & Followed>} */
    select: (fields) => call('select', fields),
    /** Press a key or a chord, in an element or wherever the focus is.
     * @param {{key: string, ctrl?: boolean, shift?: boolean, alt?: boolean, meta?: boolean, repeat?: number} & InTab & Element & {force?: boolean, allowNonLink?: boolean} & {snapshot?: boolean}} fields
     * @returns {Promise<{key: string, target: string} & {tabId: number, browser: string} & Followed>} */
    key: (fields) => call('key', fields),
    /** Move the pointer onto an element or a point.
     * @param {{x?: number, y?: number} & InTab & Element & {snapshot?: boolean}} [fields]
     * @returns {Promise<{target: {tag: string, text: string, href?: string | null, isLink: boolean, isButtonLike: boolean}} & {tabId: number, browser: string} & Followed>} */
    hover: (fields) => call('hover', fields),
    /** Outline an element for three seconds.
     * @param {{} & InTab & Element} [fields]
     * @returns {Promise<{target: {tag: string, text: string, href?: string | null, isLink: boolean, isButtonLike: boolean}} & {tabId: number, browser: string}>} */
    highlight: (fields) => call('highlight', fields),
    /** Scroll the page or its largest scroll area, once or until a text is there.
     * @param {{dir?: "down" | "up" | "left" | "right" | "top" | "bottom", amount?: number, untilText?: string} & InTab & Element & {snapshot?: boolean}} [fields]
     * @returns {Promise<{moved: boolean, grew: boolean, atBottom: boolean, found?: boolean | null, ref?: string | null} & {tabId: number, browser: string} & Followed>} */
    scroll: (fields) => call('scroll', fields),
    /** Drag one element or point onto another.
     * @param {{fromRef?: string, toRef?: string, fromSelector?: string, toSelector?: string, fromText?: string, toText?: string, from?: Record<string, any>, to?: Record<string, any>, fromX?: number, fromY?: number, toX?: number, toY?: number, path?: Array<{x: number, y: number}>, holdMs?: number} & InTab & {force?: boolean, allowNonLink?: boolean} & {snapshot?: boolean}} [fields]
     * @returns {Promise<{from: {tag: string, text: string, href?: string | null, isLink: boolean, isButtonLike: boolean}, to: {tag: string, text: string, href?: string | null, isLink: boolean, isButtonLike: boolean}, verified: boolean, landed?: {in: string, position?: number | null} | null, trusted?: boolean | null} & {tabId: number, browser: string} & Followed>} */
    drag: (fields) => call('drag', fields),
    /** Answer an alert, confirm, prompt or leave-page dialog.
     * @param {{accept: boolean, value?: any} & InTab & {snapshot?: boolean}} fields
     * @returns {Promise<{answered: {type: string, message: string}, accepted: boolean} & {tabId: number, browser: string} & Followed>} */
    dialog: (fields) => call('dialog', fields),
    /** Read or set your own clipboard, which pages copy to and paste from in your calls. It is never the person's.
     * @param {{value?: any} & InBrowser} [fields]
     * @returns {Promise<{value?: string | null}>} */
    clipboard: (fields) => call('clipboard', fields),
    /** List the names of the person's secrets for this site. `fill` and `type` take one as `secret`.
     * @param {{} & InTab} [fields]
     * @returns {Promise<{secrets: Array<{name: string, totp: boolean}>} & {tabId: number, browser: string}>} */
    secrets: (fields) => call('secrets', fields),
    /** Run JavaScript in the page, once, and give its result.
     * @param {{code: string, world?: "main" | "isolated", frameId?: number} & InTab} fields
     * @returns {Promise<{value: any, truncated: boolean} & {tabId: number, browser: string}>} */
    eval: (fields) => call('eval', fields),
    /** List or call the tools that the page offers through WebMCP.
     * @param {{op?: "list" | "call", name?: string, args?: Record<string, any>} & InTab & {snapshot?: boolean}} [fields]
     * @returns {Promise<{supported: boolean, tools?: Array<any> | null, result?: any} & {tabId: number, browser: string} & Followed>} */
    webmcp: (fields) => call('webmcp', fields),
    /** List the tab's requests, or show one with its headers and bodies. A tab that you opened is recorded from the start.
     * @param {{op?: "list" | "detail" | "start" | "stop" | "clear", id?: number, filter?: string, method?: string, status?: string, type?: string, sinceId?: number, limit?: number, body?: boolean, maxChars?: number, redact?: boolean} & InTab} [fields]
     * @returns {Promise<{requests?: Array<{id: number, method: string, url: string, status: number | null, type: string, bytes: number | null, ms: number | null, began: number, pending?: boolean, cached?: boolean, byServiceWorker?: boolean, error?: string | null}>, omitted?: number, lastId?: number, recording?: boolean, gaps?: Array<{afterId: number, from: string, to: string | null}>, dropped?: number, id?: number, method?: string, url?: string, status?: number | null, type?: string, bytes?: number | null, ms?: number | null, began?: number, pending?: boolean, cached?: boolean, byServiceWorker?: boolean, error?: string | null, request?: {headers: Record<string, any>, body?: string | null, base64?: string | null, truncated?: boolean, missing?: string | null}, response?: {headers: Record<string, any>, body?: string | null, base64?: string | null, truncated?: boolean, missing?: string | null}, messages?: Array<{direction: string, event?: string | null, ms: number, body?: string | null, base64?: string | null, truncated?: boolean, missing?: string | null}> | null, omittedMessages?: number | null} & {tabId: number, browser: string}>} */
    network: (fields) => call('network', fields),
    /** Export the tab's requests as HAR 1.2.
     * @param {{filter?: string, method?: string, status?: string, type?: string, sinceId?: number, redact?: boolean, out?: string} & InTab} [fields]
     * @returns {Promise<{entries: number, path?: string | null, har?: any} & {tabId: number, browser: string}>} */
    har: (fields) => call('har', fields),
    /** List what the page logged and threw, and the browser's warnings.
     * @param {{op?: "list" | "start" | "stop" | "clear", level?: "debug" | "log" | "info" | "warn" | "warning" | "error", sinceId?: number, limit?: number, redact?: boolean} & InTab} [fields]
     * @returns {Promise<{messages: Array<{id: number, level: "debug" | "log" | "info" | "warn" | "warning" | "error", source: string, text: string, url: string | null, line: number | null, column?: number | null, code?: string | null, generated?: string | null, stack?: string | null}>, omitted: number, lastId: number, recording: boolean, dropped: number} & {tabId: number, browser: string}>} */
    console: (fields) => call('console', fields),
    /** Answer, change or block the tab's requests that fit a pattern, for as long as you hold the tab.
     * @param {{op?: "add" | "list" | "clear", url?: string, method?: string, times?: number, status?: number, headers?: Record<string, any>, body?: string, json?: any, base64?: string, requestHeaders?: Record<string, any>, requestBody?: string, redirect?: string, block?: boolean, id?: number} & InTab} [fields]
     * @returns {Promise<{id?: number | null, mocks: Array<{id: number, url: string, method?: string | null, does: string, hits: number, times?: number | null, agent: string}>} & {tabId: number, browser: string}>} */
    mock: (fields) => call('mock', fields),
    /** Send a recorded request again, with changes, as the page would.
     * @param {{id: number, url?: string, method?: string, query?: Record<string, any>, headers?: Record<string, any>, body?: string, json?: any, base64?: string, maxChars?: number, redact?: boolean} & InTab} fields
     * @returns {Promise<{url: string, status: number, ms: number, response: {headers: Record<string, any>, body?: string | null, base64?: string | null, truncated?: boolean, missing?: string | null}} & {tabId: number, browser: string}>} */
    replay: (fields) => call('replay', fields),
    /** Give the tab a device, colour scheme, locale, time zone, place, slow network or CPU, for as long as you hold it.
     * @param {{device?: string, width?: number, height?: number, scale?: number, mobile?: boolean, colorScheme?: "light" | "dark", reducedMotion?: boolean, locale?: string, timezone?: string, geolocation?: {latitude: number, longitude: number, accuracy?: number}, network?: string, cpuSlowdown?: number, reset?: boolean} & InTab} [fields]
     * @returns {Promise<{device?: string | null, width?: number, height?: number, scale?: number, mobile?: boolean, colorScheme?: "light" | "dark" | null, reducedMotion?: boolean | null, locale?: string | null, timezone?: string | null, geolocation?: {latitude: number, longitude: number, accuracy?: number | null} | null, network?: string, latencyMs?: number, downloadKbps?: number, uploadKbps?: number, cpuSlowdown?: number | null, pageWidth?: number | null} & {tabId: number, browser: string}>} */
    emulate: (fields) => call('emulate', fields),
    /** List what happened in the tab, in order: actions, navigations, dialogs, downloads, errors and failed requests.
     * @param {{sinceId?: number, limit?: number} & InTab} [fields]
     * @returns {Promise<{events: Array<{id: number, time: string, kind: "action" | "navigation" | "dialog" | "download" | "error" | string | string, text: string}>, omitted?: number, lastId: number, dropped?: number} & {tabId: number, browser: string}>} */
    timeline: (fields) => call('timeline', fields),
    /** Measure the page's Core Web Vitals and long tasks, each with its cause.
     * @param {{reload?: boolean, out?: string} & InTab & {snapshot?: boolean}} [fields]
     * @returns {Promise<{lcp: {value: number, onDevice?: number | null, rating: "good" | "needs-improvement" | "poor" | null, element?: string | null, url?: string | null, event?: string | null, at?: number | null, parts?: Record<string, any>, script?: {url: string, line?: number | null, function?: string, invoker: string} | null} | null, cls: {value: number, onDevice?: number | null, rating: "good" | "needs-improvement" | "poor" | null, element?: string | null, url?: string | null, event?: string | null, at?: number | null, parts?: Record<string, any>, script?: {url: string, line?: number | null, function?: string, invoker: string} | null} | null, inp: {value: number, onDevice?: number | null, rating: "good" | "needs-improvement" | "poor" | null, element?: string | null, url?: string | null, event?: string | null, at?: number | null, parts?: Record<string, any>, script?: {url: string, line?: number | null, function?: string, invoker: string} | null} | null, fcp: {value: number, onDevice?: number | null, rating: "good" | "needs-improvement" | "poor" | null, element?: string | null, url?: string | null, event?: string | null, at?: number | null, parts?: Record<string, any>, script?: {url: string, line?: number | null, function?: string, invoker: string} | null} | null, ttfb: {value: number, onDevice?: number | null, rating: "good" | "needs-improvement" | "poor" | null, element?: string | null, url?: string | null, event?: string | null, at?: number | null, parts?: Record<string, any>, script?: {url: string, line?: number | null, function?: string, invoker: string} | null} | null, longTasks: Array<{at: number, ms: number, script?: {url: string, line?: number | null, function?: string, invoker: string} | null}>, loadedHidden?: boolean, unsettled?: boolean, traceTruncated?: boolean, path?: string | null} & {tabId: number, browser: string} & Followed>} */
    vitals: (fields) => call('vitals', fields),
    /** Record what you do as a GIF, with the cursor shown.
     * @param {{op: "start" | "stop", out?: string, maxMs?: number} & InTab} fields
     * @returns {Promise<{recording: boolean, path?: string | null, frames?: number | null, ms?: number | null, stoppedBy?: "maxMs" | "size" | "agentLeft" | string | null} & {tabId: number, browser: string}>} */
    video: (fields) => call('video', fields),
    /** List the page's videos, streams, audio and content images.
     * @param {{minImageSize?: number} & InTab} [fields]
     * @returns {Promise<{videos: Array<{src: string, w?: number | null, h?: number | null, duration?: number | null, blob?: boolean | null, alt?: string | null, type?: string | null, frameId: number}>, streams: Array<{src: string, w?: number | null, h?: number | null, duration?: number | null, blob?: boolean | null, alt?: string | null, type?: string | null, frameId: number}>, images: Array<{src: string, w?: number | null, h?: number | null, duration?: number | null, blob?: boolean | null, alt?: string | null, type?: string | null, frameId: number}>, audios: Array<{src: string, w?: number | null, h?: number | null, duration?: number | null, blob?: boolean | null, alt?: string | null, type?: string | null, frameId: number}>, counts: {videos: number, streams: number, images: number, audios: number}} & {tabId: number, browser: string}>} */
    media: (fields) => call('media', fields),
    /** Fetch an address, which may be relative, with the page's login, and give its bytes.
     * @param {{url: string, headers?: Record<string, any>, waitMs?: number, frameId?: number, maxBytes?: number} & InTab} fields
     * @returns {Promise<{base64: string, bytes: number, contentType: string, filename: string} & {tabId: number, browser: string}>} */
    download: (fields) => call('download', fields),
    /** Save an address to disk, with the person's login where its site is granted. It needs no tab.
     * @param {{url: string, headers?: Record<string, any>, waitMs?: number, frameId?: number, filename?: string, overwrite?: boolean} & InBrowser} fields
     * @returns {Promise<{filename: string, bytes: number, mime: string, state: string, done: boolean, note?: string | null}>} */
    save: (fields) => call('save', fields),
    /** Save an address to disk as the page would fetch it, past Referer checks, CORS and CSP. It joins an HLS playlist.
     * @param {{url: string, headers?: Record<string, any>, waitMs?: number, frameId?: number, filename?: string, overwrite?: boolean} & InTab} fields
     * @returns {Promise<{filename: string, bytes: number, mime: string, state: string, done: boolean, note?: string | null} & {tabId: number, browser: string}>} */
    grab: (fields) => call('grab', fields),
    /** Give files to a file input (by default the first), a button that opens the chooser, or a drop zone.
     * @param {{files: Array<any>} & InTab & Element & {force?: boolean, allowNonLink?: boolean} & {snapshot?: boolean}} fields
     * @returns {Promise<{files: Array<string>, via: string, verified: boolean} & {tabId: number, browser: string} & Followed>} */
    upload: (fields) => call('upload', fields),
    /** Print the page to a PDF file.
     * @param {{paper?: string, landscape?: boolean, scale?: number, printBackground?: boolean, out?: string} & InTab} [fields]
     * @returns {Promise<{path: string, bytes: number} & {tabId: number, browser: string}>} */
    pdf: (fields) => call('pdf', fields),
    /** Give the page's cookies and storage. It needs the cookie permission.
     * @param {{name?: string, key?: string, storage?: boolean, frameId?: number} & InTab} [fields]
     * @returns {Promise<{cookies: Array<{name: string, value: any, domain: string, path: string, secure: boolean, httpOnly: boolean, sameSite: string | null, session: boolean, expirationDate?: number | null}>, storage?: {localStorage: Record<string, any> | null, sessionStorage: Record<string, any> | null} | null} & {tabId: number, browser: string}>} */
    session: (fields) => call('session', fields),
    /** Put words before the tab's title and a dot on its icon. Any action marks its tab with your name.
     * @param {{text?: string, ttlMs?: number} & InTab} [fields]
     * @returns {Promise<{markedCount: number, cleared: Array<number>} & {tabId: number, browser: string}>} */
    mark: (fields) => call('mark', fields),
    /** Take the mark off a tab; with no tab named, off all.
     * @param {{} & InTab} [fields]
     * @returns {Promise<{markedCount: number, cleared: Array<number>} & {tabId: number, browser: string}>} */
    unmark: (fields) => call('unmark', fields),
    /** Ask the person to do something in the tab, such as a captcha or a login. Tell them so yourself too. It returns when they say that it is done, or the conditions hold.
     * @param {{message: string, url?: string, count?: number, idleMs?: number, js?: string, ms?: number, stableMs?: number, state?: "appear" | "disappear"} & InTab & Element} fields
     * @returns {Promise<{ended: string, elapsedMs: number, url: string} & {tabId: number, browser: string}>} */
    handoff: (fields) => call('handoff', fields),
    /** Send one Chrome DevTools Protocol command to the tab. What it sets lasts until you send none for 30 s.
     * @param {{method: string, params?: Record<string, any>} & InTab} fields
     * @returns {Promise<{result: any} & {tabId: number, browser: string}>} */
    cdp: (fields) => call('cdp', fields),
    /** Tell whether a browser is connected, and what the gateway can do.
     * @param {{} & InBrowser} [fields]
     * @returns {Promise<{service: string, version: string, apiVersion: number, extensionConnected: boolean, browsers: Array<string>, capabilities: Array<string>, allowedExtensionIds: Array<string>}>} */
    health: (fields) => call('health', fields),
    /** Tell the versions, the extension's grants and the latest errors.
     * @param {{} & InBrowser} [fields]
     * @returns {Promise<{version: string, extensionId: string, grantedOrigins: Array<string>, errors: Array<string>, stopped: boolean, browsers: Array<any>}>} */
    diag: (fields) => call('diag', fields),
    /** Reload the extension, and wait until it is back. For a page there is `refresh`.
     * @param {{} & InBrowser} [fields]
     * @returns {Promise<{reloaded: Array<string>}>} */
    reload: (fields) => call('reload', fields),
    /** Run several actions in order, stopping at the first failure.
     * @param {{steps: Array<Record<string, any>>, continueOnError?: boolean} & InTab} fields
     * @returns {Promise<{results: Array<any>} & {tabId: number, browser: string}>} */
    batch: (fields) => call('batch', fields),
    /** Do a whole job in one call: JavaScript in which `await abb.ACTION({fields})` runs any action.
     * @param {{code: string, params?: Record<string, any>} & InTab} fields
     * @returns {Promise<{value: any, log: Array<string>, warnings?: Array<string>, steps: number} & {tabId: number, browser: string}>} */
    script: (fields) => call('script', fields),
    /** Record your steps from start to stop as a playbook, which `run` repeats without a model.
     * @param {{op: "start" | "stop" | "cancel", name?: string, description?: string, params?: Record<string, any>, out?: string, overwrite?: boolean} & InBrowser} fields
     * @returns {Promise<{recording: boolean, name: string | null, path: string | null, steps: number, params: Array<string>, warnings: Array<string>}>} */
    record: (fields) => call('record', fields),
    /** Run a playbook, once or for each row of a file, and give what it found.
     * @param {{playbook: any, params?: Record<string, any>, each?: any, continueOnError?: boolean, resume?: boolean, delayMs?: number, out?: string} & InTab} fields
     * @returns {Promise<{tabId?: number | null, steps?: number, results?: Array<any>, value?: any, log?: Array<string>, warnings?: Array<string>, url?: string | null, title?: string | null, messages?: Array<any>, rows?: Array<any>, remaining?: number, ignoredColumns?: Array<string>, path?: string | null} & {tabId: number, browser: string}>} */
    run: (fields) => call('run', fields),
    /** List the saved playbooks and those that ship, or show one.
     * @param {{site?: string, show?: string} & InBrowser} [fields]
     * @returns {Promise<{playbooks: Array<{name: string, site: string, origin?: string | null, description: string, params: Array<string>, problem?: string | null}>, shipped?: Array<{name: string, site: string, origin?: string | null, description: string, params: Array<string>, problem?: string | null}>, text?: string | null}>} */
    playbooks: (fields) => call('playbooks', fields),
    /** List or forget what scripts and rows have done once. What is forgotten can be sent again.
     * @param {{op?: "list" | "forget", key?: string, playbook?: any, all?: boolean} & InBrowser} [fields]
     * @returns {Promise<{entries: Array<{owner: string, key: string, time: string, done: boolean}>, count: number, forgotten?: number | null}>} */
    ledger: (fields) => call('ledger', fields),
  };
}

/** @typedef {{browser?: string, profile?: string, timeoutMs?: number}} InBrowser */
/** @typedef {{tabId?: number, match?: string, url?: string, browser?: string, profile?: string, timeoutMs?: number, lease?: boolean, autoActivate?: boolean}} InTab */
/** @typedef {{ref?: string, selector?: string, text?: string, href?: string, role?: string, name?: string, index?: number, frameId?: number, waitMs?: number}} Element */
/** @typedef {{navigated: boolean, urlBefore: string, urlAfter: string, dialog?: {type: string, message: string} | null, dismissedDialog?: {type: string, message: string} | null, trusted?: boolean | null, untrustedReason?: string | null, fileChooser?: boolean, unsettled?: boolean, tabClosed?: boolean, droppedTabs?: number, messages?: Array<{kind: string, text: string, ref?: string | null}>, failedRequests?: Array<{method: string, url: string, status?: number | null, error?: string | null}>, sentRequests?: number, blockedWrites?: Array<{method: string, url: string, state: "blocked" | "waiting" | "declined"}>, printRequested?: boolean, changes?: string | null} & {openedTabs?: Array<{id: number, url: string, title: string, loading?: boolean, error?: string | null, message?: string | null}>, downloads?: Array<{filename: string | null, suggestedName: string, bytes: number, state: "in_progress" | "complete" | "interrupted"}>, focusLost?: boolean}} Followed */
