// Fetches for the driver, which steers the request and reads the answer in parts.

import { Refusal, allElements } from '../../base/dom.js';

/** Chromium passes on a third less a second in parts of a megabyte. */
const PART_BYTES = 1 << 18;
/** A slow answer is handed over as it comes, so that its progress shows. */
const PART_MS = 100;

/**
 * @typedef {object} Transfer
 * @property {AbortController} abort
 * @property {ReadableStreamBYOBReader} [reader]
 * @property {ArrayBuffer} buffer
 * @property {Promise<string | null>} last
 * @property {number} parts
 */

/** @type {Map<string, Transfer>} */
const transfers = new Map();

export const baseAddress = () => document.baseURI;

/** In a link, as a source, in its text, or as something that it has loaded. What can be typed into does not count.
 * @param {{url: string}} address Without a fragment. */
export function showsAddress({ url }) {
  /** @param {string | null} written */
  const isIt = (written) => written && URL.parse(written, document.baseURI)?.href.split('#')[0] === url;
  /** @param {Element} el */
  const writtenIn = (el) => [
    ...['href', 'src', 'data', 'poster', 'content', 'data-src'].map((name) => el.getAttribute(name)),
    ...(el.getAttribute('srcset')?.split(/\s+/) ?? []).map((part) => part.replace(/,$/, '')),
    ...[...el.childNodes].flatMap(
      (child) => (child instanceof Text && child.data.match(/https?:[^\s"'<>]*[\w/=]/g)) || [],
    ),
  ];
  return (
    performance.getEntriesByType('resource').some(({ name }) => isIt(name)) ||
    allElements().some((el) => writtenIn(el).some(isIt) && !el.matches(':read-write'))
  );
}

/** Null where no answer came that the page may read.
 * @param {{mark: string, url: string, method: string, withCookies: boolean}} request */
export async function beginFetch({ mark, url, method, withCookies }) {
  /** @type {Transfer} */
  const transfer = {
    abort: new AbortController(),
    buffer: new ArrayBuffer(PART_BYTES),
    last: Promise.resolve(''),
    parts: 0,
  };
  transfers.set(mark, transfer);
  try {
    const answer = await fetch(url.startsWith('http') ? `${url}#${mark}` : url, {
      method,
      credentials: withCookies ? 'include' : 'omit',
      cache: 'no-store',
      redirect: 'manual',
      signal: transfer.abort.signal,
    });
    transfer.reader = answer.body?.getReader({ mode: 'byob' });
    return { status: answer.status, headers: [...answer.headers] };
  } catch {
    return null;
  }
}

/** @param {Transfer} transfer */
async function readPart(transfer) {
  const until = performance.now() + PART_MS;
  let filled = 0;
  while (transfer.reader && filled < PART_BYTES && (!filled || performance.now() < until)) {
    const { value, done } = await transfer.reader.read(new Uint8Array(transfer.buffer, filled));
    if (value) [transfer.buffer, filled] = [value.buffer, filled + value.length];
    if (done) transfer.reader = undefined;
  }
  const part = /** @type {Uint8Array & {toBase64(): string}} */ (new Uint8Array(transfer.buffer, 0, filled));
  return filled ? part.toBase64() : null;
}

/** Base64, or null at the end. Several may be asked for at once. @param {{mark: string, nth: number}} part */
export function readFetch({ mark, nth }) {
  const transfer = transfers.get(mark);
  if (!transfer || nth !== transfer.parts++) throw new Refusal('interrupted', 'The transfer lost its place.');
  transfer.last = transfer.last.then(() => readPart(transfer));
  return transfer.last.catch(() => {
    throw new Refusal('interrupted', 'The connection broke before the file was whole.');
  });
}

/** @param {{mark: string}} transfer */
export function endFetch({ mark }) {
  transfers.get(mark)?.abort.abort();
  transfers.delete(mark);
}
