// Finds what scrolls, and scrolls it.

import { allElements, closestOf, isScrollable, isShown, isWithin, styleOf, tidy } from '../../base/dom.js';
import { resolve, textHits } from '../../element/locate.js';
import { handleOf } from '../../page/identity.js';
import { nextFrame, noteScroll } from '../../page/pace.js';

/** @typedef {import('../../element/locate.js').Handle} Handle @typedef {'up' | 'down' | 'left' | 'right' | 'top' | 'bottom'} Direction */

const pageScroller = () => document.scrollingElement ?? document.documentElement;

/** @param {Element} el @param {boolean} sideways */
const slack = (el, sideways) => (sideways ? el.scrollWidth - el.clientWidth : el.scrollHeight - el.clientHeight);

/** How much of the viewport it fills. @param {Element} el */
function areaInView(el) {
  const box = el === pageScroller() ? new DOMRect(0, 0, innerWidth, innerHeight) : el.getBoundingClientRect();
  return Math.min(box.width, innerWidth) * Math.min(box.height, innerHeight);
}

/** The largest first. @param {boolean} [sideways] */
export function scrollers(sideways = false) {
  const page = pageScroller();
  const locked = [page, document.body].some(
    (el) => el && /hidden|clip/.test(styleOf(el)[sideways ? 'overflowX' : 'overflowY']),
  );
  const inner = allElements().filter((el) => el !== page && slack(el, sideways) > 1 && isScrollable(el) && isShown(el));
  const found = inner.sort((one, other) => areaInView(other) - areaInView(one));
  if (locked || slack(page, sideways) <= 1) return found;
  // A page that scrolls by a margin's worth is a frame around the real list.
  const trivial = found.length > 0 && slack(page, sideways) < Math.min(innerHeight / 4, slack(found[0], sideways));
  return trivial ? [...found, page] : [page, ...found];
}

/** @param {{handle?: Handle, sideways: boolean}} request */
export function findScroller({ handle, sideways }) {
  const all = scrollers(sideways);
  const named = handle && resolve(handle);
  const modal = [...document.querySelectorAll(':modal,[aria-modal=true]')].findLast(isShown);
  const within = named ?? modal;
  const inside = within && all.find((each) => isWithin(each, within));
  const around = within && closestOf(within, (each) => all.includes(each));
  const el = inside ?? around ?? (named ? undefined : all[0]);
  return { handle: handleOf(el ?? pageScroller()), area: el ? areaInView(el) : 0, own: !!inside };
}

/** @param {{handle: Handle}} target */
export function scrollState({ handle }) {
  const el = resolve(handle);
  const reversed = styleOf(el).flexDirection === 'column-reverse';
  const top = el.scrollTop + (reversed ? slack(el, false) : 0);
  return { top, left: el.scrollLeft, extent: el.scrollHeight + el.scrollWidth, atBottom: top >= slack(el, false) - 1 };
}

/** @param {{handle: Handle, dir: Direction, amount?: number}} request */
export function scrollStep({ handle, dir, amount }) {
  const el = resolve(handle);
  const sideways = dir === 'left' || dir === 'right';
  const whole = dir === 'top' || dir === 'bottom';
  const distance = whole ? el.scrollHeight : (amount ?? 0.8 * (sideways ? el.clientWidth : el.clientHeight));
  const signed = /up|left|top/.test(dir) ? -distance : distance;
  el.scrollBy({ [sideways ? 'left' : 'top']: signed, behavior: 'instant' });
  noteScroll(el);
}

/** How far the text that is drawn now reaches without a gap, so that a step can pass all of it.
 * Zero where the view itself is still blank. @param {Element} el @param {boolean} upward */
function drawnReach(el, upward) {
  const view = el === pageScroller() ? new DOMRect(0, 0, innerWidth, innerHeight) : el.getBoundingClientRect();
  const leaves = allElements(el).filter((each) => !each.childElementCount && each.textContent);
  const spans = leaves.map((leaf) => leaf.getBoundingClientRect()).filter((box) => box.height);
  const sorted = spans.map((box) =>
    upward ? [view.bottom - box.bottom, view.bottom - box.top] : [box.top - view.top, box.bottom - view.top],
  );
  let reach = 0;
  for (const [near, far] of sorted.sort((one, other) => one[0] - other[0])) {
    if (near > reach + view.height / 2) break;
    reach = Math.max(reach, far);
  }
  return reach;
}

/** Scrolls on for a moment, or until the text is there or the end is reached.
 * @param {{handle: Handle, dir: Direction, text: string}} request */
export async function scrollToText({ handle, dir, text }) {
  const el = resolve(handle);
  const upward = dir === 'up' || dir === 'top';
  const sideways = dir === 'left' || dir === 'right';
  const limit = performance.now() + 500;
  for (let blankFrames = 0, moved = false; ;) {
    const hits = textHits(tidy(text), el === pageScroller() ? document.body : el).filter((hit) => isShown(hit.el));
    const best = hits.sort((one, other) => one.rank - other.rank)[0]?.el;
    if (best) {
      best.scrollIntoView({ block: 'center', inline: 'nearest', behavior: 'instant' });
      return { found: handleOf(best), stuck: false };
    }
    if (performance.now() > limit) return { found: null, stuck: false };
    const before = [el.scrollTop, el.scrollLeft].join();
    const reach = sideways ? el.clientWidth : drawnReach(el, upward);
    // Rows that are still to be drawn must not be passed unseen.
    if (reach >= el.clientHeight / 2 || ++blankFrames > 10) {
      blankFrames = 0;
      scrollStep({
        handle,
        dir: sideways ? dir : upward ? 'up' : 'down',
        amount: Math.max(reach, el.clientHeight * 0.8),
      });
      if ([el.scrollTop, el.scrollLeft].join() === before) return { found: null, stuck: !moved };
      moved = true;
    }
    await nextFrame();
  }
}
