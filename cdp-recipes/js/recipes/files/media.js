// The videos, sounds and pictures of a document, and the manifests that its data names.

import { styleOf, allElements, clip, tidy } from '../../base/dom.js';

const MAX_MEDIA = 500;
const MAX_INLINE_ADDRESS = 200;
const MANIFEST = /[^\s"'`<>\\(),;|[\]{}]{1,2000}?\.(?:m3u8|mpd)(?![\w.])(?:\?[^\s"'`<>\\]{0,2000})?/iy;
const MANIFEST_ENDING = /\.(?:m3u8|mpd)(?![\w.])/gi;

/** @param {string | null | undefined} address */
const absolute = (address) => (address ? (URL.parse(address, document.baseURI)?.href ?? '') : '');

/** @param {HTMLMediaElement} el */
function sourcesOf(el) {
  const listed = [...el.querySelectorAll('source')].map((source) => source.src);
  const sources = [...new Set([el.currentSrc, el.src, ...listed])].filter(Boolean);
  const duration = Number.isFinite(el.duration) ? el.duration : null;
  const size =
    el instanceof HTMLVideoElement ? { w: el.videoWidth || el.clientWidth, h: el.videoHeight || el.clientHeight } : {};
  return sources.map((src) => ({ src, ...size, duration, blob: src.startsWith('blob:') }));
}

/** A lazy image that has not loaded is measured by its box. @param {Element} el @param {number} least */
function picturesOf(el, least) {
  if (el instanceof HTMLImageElement) {
    const waiting = el.naturalWidth <= 1 ? el.dataset.src : undefined;
    const [w, h] = el.naturalWidth > 1 ? [el.naturalWidth, el.naturalHeight] : [el.width, el.height];
    return [{ src: absolute(waiting || el.currentSrc || el.src), w, h, alt: clip(tidy(el.alt), 200) }];
  }
  if (el.clientWidth < least && el.clientHeight < least) return [];
  const { backgroundImage, backgroundRepeat, backgroundSize } = styleOf(el);
  const isTexture = backgroundRepeat !== 'no-repeat' && backgroundSize === 'auto';
  const poster = el instanceof HTMLVideoElement ? el.poster : '';
  const src = poster || (isTexture ? '' : /^url\("(.*?)"\)/.exec(backgroundImage)?.[1]);
  return src ? [{ src, w: el.clientWidth, h: el.clientHeight, alt: '' }] : [];
}

/** Addresses in scripts and attributes are often escaped as JSON. @param {string} text */
function manifestsIn(text) {
  if (!/\.m3u8|\.mpd/i.test(text)) return [];
  const plain = text.replace(/\\+(?:\/|u002f)/gi, '/').replace(/\\+u0026|&amp;/g, '&');
  return [...plain.matchAll(MANIFEST_ENDING)].slice(0, MAX_MEDIA).flatMap(({ index }) => {
    const before = /[^\s"'`<>\\(),;|[\]{}]*$/.exec(plain.slice(Math.max(0, index - 2000), index))?.[0] ?? '';
    MANIFEST.lastIndex = index - before.length;
    const found = MANIFEST.exec(plain)?.[0] ?? '';
    const isQuoted = /["'`]/.test(plain[index - before.length - 1] ?? '"');
    return found.includes('/') || isQuoted ? absolute(found) || [] : [];
  });
}

/** @param {{minImageSize: number}} request */
export function media({ minImageSize }) {
  const elements = allElements();
  /** @param {typeof HTMLVideoElement | typeof HTMLAudioElement} kind */
  const playing = (kind) => elements.flatMap((el) => (el instanceof kind ? sourcesOf(el) : []));
  const isContent = (/** @type {{src: string, w: number, h: number}} */ { src, w, h }) =>
    src && Math.max(w, h) >= minImageSize && Math.min(w, h) >= minImageSize / 2;
  const data = elements.flatMap((el) => [
    el.localName === 'script' ? (el.textContent ?? '') : '',
    ...[...el.attributes].map(({ value }) => value),
  ]);
  const requested = performance.getEntriesByType('resource').map(({ name }) => name);
  /** @template {{src: string}} T @param {T[]} items */
  const bounded = (items) =>
    items
      .slice(0, MAX_MEDIA)
      .map((item) => (item.src.startsWith('data:') ? { ...item, src: clip(item.src, MAX_INLINE_ADDRESS) } : item));
  return {
    videos: bounded(playing(HTMLVideoElement)),
    audios: bounded(playing(HTMLAudioElement)),
    images: bounded(elements.flatMap((el) => picturesOf(el, minImageSize)).filter(isContent)),
    streams: bounded([...new Set([...requested, ...data].flatMap(manifestsIn))].map((src) => ({ src }))),
  };
}
