// Shows the person that an agent works here: a title prefix, a dot on the favicon, and a cursor.
// It is drawn a moment after a call, so no call waits for it, and it ends by its own timer.
//
// The browser's history keeps a page's last icon, and the last title that it had within five seconds of its load. So a page
// has no mark when it is left, and no prefix when those seconds end.

import { unobserved } from './settle.js';

/** @typedef {{text: string | null, color: string, ttlMs: number, point?: {x: number, y: number}, atOnce?: boolean}} Mark */

/** An invisible character on each side tells the prefix from the page's own title. */
const MARK_EDGE = '\u2063';
const MARK_DELAY_MS = 60;
const MARK_INTERVAL_MS = 400;
const CURSOR_MS = 2000;
const MAX_ICON_BYTES = 200_000;
/** From when to when after the page's load its title is its own. */
const OWN_TITLE_MS = [4000, 5400];
const ICON_START = 'data:image/svg+xml;abb-mark,';

/** @type {Mark | null} */
let wantedMark = null;
let [drawTimer, markTimer, cursorTimer, titleTimer, lastDrawn] = [0, 0, 0, 0, -Infinity];
/** @type {Map<HTMLLinkElement, string>} The page's own icons, each with the `rel` that it had. */
const hiddenIcons = new Map();
/** @type {{href?: string, data?: string}} */
let pageIcon = {};
/** @type {HTMLLinkElement | undefined} */
let markIcon;
/** @type {HTMLElement | undefined} */
let cursorDot;
const headWatcher = new MutationObserver(drawSoon);

export const ownTitle = () => document.title.replace(/\u2063[^\u2063]*\u2063 ?/g, '');

/** Never at once: a page that puts its title back in an observer would loop with this one for ever. */
function drawSoon() {
  drawTimer ||= window.setTimeout(
    () => drawMark(wantedMark),
    Math.max(MARK_DELAY_MS, lastDrawn + MARK_INTERVAL_MS - performance.now()),
  );
}

/** Only an icon of the page's own origin can be read without asking another site. @param {string} href */
async function readIcon(href) {
  const reading = (pageIcon = { href, data: '' });
  if (URL.parse(href)?.origin !== location.origin && !href.startsWith('data:image/')) return;
  const answer = await fetch(`${href.split('#')[0]}#abb-mark`, { cache: 'force-cache', mode: 'same-origin' });
  const blob = await answer.blob();
  if (!answer.ok || blob.size > MAX_ICON_BYTES || !/^image\/[\w.+-]+$/.test(blob.type)) return;
  const bytes = new Uint8Array(await blob.arrayBuffer());
  reading.data = `data:${blob.type};base64,${Reflect.get(bytes, 'toBase64').call(bytes)}`;
  drawSoon();
}

/** The browser looks at the icons when one is added or changed, and not when one is taken away. */
function restoreIcon() {
  if (!hiddenIcons.size && markIcon?.isConnected) markIcon.href = '/favicon.ico';
  markIcon?.remove();
  for (const [link, rel] of hiddenIcons) link.rel = rel;
  hiddenIcons.clear();
}

/** @param {string | undefined} color */
function drawIcon(color) {
  if (!color) return restoreIcon();
  for (const link of document.head.querySelectorAll('link')) {
    if (link === markIcon || !link.relList.contains('icon')) continue;
    hiddenIcons.set(link, link.rel);
    link.rel = 'abb-icon';
  }
  for (const link of hiddenIcons.keys()) if (!link.isConnected) hiddenIcons.delete(link);
  const [own] = hiddenIcons.keys();
  if (own && own.href !== pageIcon.href) readIcon(own.href).catch(() => {});
  const [under, center, radius] = pageIcon.data
    ? [`<image href="${pageIcon.data}" width="32" height="32"/>`, 22, 9]
    : ['', 16, 11];
  const dot = `<circle cx="${center}" cy="${center}" r="${radius}" fill="${color}" stroke="#fff" stroke-width="2"/>`;
  const href =
    ICON_START + encodeURIComponent(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">${under}${dot}</svg>`);
  markIcon ??= Object.assign(document.createElement('link'), { rel: 'icon' });
  if (markIcon.href !== href) markIcon.href = href;
  if (!markIcon.isConnected) document.head.append(markIcon);
}

/** @param {{x: number, y: number}} point @param {string} color */
function drawCursor({ x, y }, color) {
  cursorDot ??= Object.assign(document.createElement('abb-cursor'), { popover: 'manual', inert: true });
  cursorDot.style.cssText = `all: initial; position: fixed; left: ${x - 11}px; top: ${y - 11}px; width: 18px; height: 18px;
    border: 2px solid #fff; border-radius: 50%; background: ${color}; opacity: 0.75; pointer-events: none`;
  // Outside the body, which is all that a snapshot reads; as a popover, above the page's own dialogs.
  document.documentElement.append(cursorDot);
  cursorDot.showPopover();
  clearTimeout(cursorTimer);
  cursorTimer = window.setTimeout(hideCursor, CURSOR_MS);
}

export function hideCursor() {
  if (wantedMark) wantedMark.point = undefined;
  if (cursorDot?.isConnected) unobserved(() => cursorDot?.remove());
}

/** How long it is until each of `OWN_TITLE_MS`. */
function untilOwnTitle() {
  const loaded = Reflect.get(performance.getEntriesByType('navigation')[0] ?? {}, 'loadEventEnd') || performance.now();
  return OWN_TITLE_MS.map((ms) => loaded + ms - performance.now());
}

/** @param {any} event */
function hideBeforeLeaving({ destination }) {
  if (!wantedMark || destination.url === location.href) return;
  hideMark();
  if (destination.sameDocument) drawSoon();
}

/** @param {Mark | null} shown */
function drawMark(shown) {
  clearTimeout(drawTimer);
  clearTimeout(titleTimer);
  [drawTimer, lastDrawn] = [0, performance.now()];
  headWatcher.disconnect();
  if (!shown) hideCursor();
  if (!document.head) return;
  const [from, to] = untilOwnTitle();
  unobserved(() => {
    const title =
      shown?.text && (from > 0 || to <= 0)
        ? `${MARK_EDGE}[${shown.text}]${MARK_EDGE} ${ownTitle()}`.trim()
        : ownTitle();
    if (document.title !== title) document.title = title;
    drawIcon(shown?.color);
    if (shown?.point) drawCursor(shown.point, shown.color);
  });
  if (!shown) return;
  shown.point = undefined;
  if (to > 0) titleTimer = window.setTimeout(() => drawMark(wantedMark), 1 + (from > 0 ? from : to));
  Reflect.get(window, 'navigation')?.addEventListener('navigate', hideBeforeLeaving);
  headWatcher.observe(document.head, { subtree: true, childList: true, characterData: true });
}

/** Leaves the page as it is without marks, until `showMarkAgain` or the next call's mark. */
export const hideMark = () => drawMark(null);
export const showMarkAgain = () => void (wantedMark && drawSoon());

/** With `atOnce`, it ends when the mark shows. @param {Mark | null} next */
export async function mark(next) {
  if (next) next.point ??= wantedMark?.point;
  wantedMark = next;
  clearTimeout(markTimer);
  if (next) markTimer = window.setTimeout(mark, next.ttlMs, null);
  if (next && !next.atOnce) return drawSoon();
  drawMark(next);
  const [from, to] = untilOwnTitle();
  if (next && from <= 0 && to > 0) await new Promise((resolve) => setTimeout(resolve, to + 20));
}
