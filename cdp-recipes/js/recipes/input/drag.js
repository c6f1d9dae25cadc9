// What became of a dragged thing. Only the thing itself and its target count as evidence.

import { allElements, boxOf, clip, closestOf, isShown, isWithin, parentOf, tagOf, tidy } from '../../base/dom.js';
import { nameOf, valueOf } from '../../base/names.js';
import { controlAround, roleOf } from '../../base/roles.js';
import { hintFor } from '../../element/hints.js';
import { resolve } from '../../element/locate.js';
import { follow } from '../../element/successor.js';
import { destinationOf, itemAround, itemsLike, nameOfList, sortOf } from './drop.js';

/** @typedef {import('../../element/locate.js').Handle} Handle @typedef {import('../../page/frames.js').Point} Point */

/** How near to the drop something new must appear, in pixels. */
const NEAR_DROP = 20;

/** @param {Element} el */
const nameOfTarget = (el) => clip(nameOf(el, roleOf(el), true), 80) || hintFor(el) || tagOf(el);

/** What it holds or draws. A canvas that has drawn another site's picture cannot be read. @param {Element} el */
function stateOf(el) {
  try {
    const control = controlAround(el) ?? el;
    return el instanceof HTMLCanvasElement ? el.toDataURL() : valueOf(control, roleOf(control));
  } catch {
    return '';
  }
}

/** @param {Element} el */
const likenessOfItem = (el) => `${sortOf(el)} ${tidy(el.textContent)}`;

/** Figures change by themselves, as a clock's do. @param {string} text */
const withoutFigures = (text) => text.replace(/\d+/g, '');

/** @typedef {{verified: boolean, landed?: {in: string, position?: number}}} Verdict */

/** Gives a function that finds the item after the drag. @param {Element} item */
function followItem(item) {
  const likeness = likenessOfItem(item);
  /** @param {Element} el */
  const isLike = (el) => el.localName === item.localName && likenessOfItem(el) === likeness;
  const twins = new Set(allElements().filter(isLike));
  // A list that is keyed by position keeps its elements, and gives them other texts. An item's age changes by itself.
  return () =>
    [item, ...allElements().filter((el) => !twins.has(el))].find((el) => isLike(el) && isShown(el)) ??
    (isShown(item) && withoutFigures(likenessOfItem(item)) === withoutFigures(likeness) ? item : null);
}

/** Gives a function that tells in which list and where the dragged thing now lies, if that has changed.
 * @param {Element} source @param {Element | undefined} target */
function watchPlace(source, target) {
  const item = itemAround(source);
  const home = parentOf(item) ?? item;
  const { list, beside } = target ? destinationOf(item, target) : {};
  const [findHome, findList, findTarget] = [home, list, beside ?? target].map((el) => el && follow(el, sortOf));
  const placeOf = (/** @type {Element} */ el) => itemsLike(el, parentOf(el)).indexOf(el);
  const [findItem, place] = [followItem(item), placeOf(item)];
  /** @type {Map<Element | null, Element | null>} */
  const parents = new Map();
  closestOf(item, (el) => void parents.set(el, parentOf(el)));
  /** @returns {Verdict | undefined} */
  return () => {
    // The page may have moved something larger than what was taken for the item.
    const carried = closestOf(
      item.isConnected ? item : null,
      (el) => parents.has(el) && parents.get(el) !== parentOf(el),
    );
    const now = carried && isShown(carried) ? carried : findItem();
    const [holder, aimedAt] = [now && parentOf(now), findTarget?.()];
    if (!now || !holder) return { verified: true, landed: target && { in: nameOfTarget(target) } };
    const isHome = holder === findHome?.();
    if (!(now instanceof HTMLElement) || (isHome && placeOf(now) === place)) return undefined;
    const landed = { in: nameOfList(holder, now), position: placeOf(now) + 1 };
    if (!aimedAt || isWithin(now, aimedAt)) return { verified: !target || !!aimedAt, landed };
    if (list) {
      const isBeside = !beside || !isHome || Math.abs(placeOf(aimedAt) - placeOf(now)) <= 1;
      return { verified: holder === findList?.() && isBeside, landed };
    }
    // What it shares with the target must be a column, and not the board that it came from.
    const shared = closestOf(now, (el) => isWithin(aimedAt, el));
    return { verified: shared === holder || !parents.has(shared), landed };
  };
}

/** Gives a function that tells whether it has followed the pointer, or changed its value or its size.
 * @param {Element} source @param {Point} start @param {Point | undefined} end */
function watchMove(source, start, end) {
  const boxNow = () =>
    DOMRect.fromRect({ ...boxOf(source).toJSON(), x: boxOf(source).x + scrollX, y: boxOf(source).y + scrollY });
  const [before, state] = [boxNow(), stateOf(source)];
  return () => {
    if (stateOf(source) !== state) return true;
    if (!source.isConnected || !end) return false;
    const { x, y, width, height } = boxNow();
    const [wanted, gone] = [Math.hypot(end.x - start.x, end.y - start.y), Math.hypot(x - before.x, y - before.y)];
    const short = Math.hypot(end.x - start.x - (x - before.x), end.y - start.y - (y - before.y));
    const hasGrown = Math.abs(width - before.width) + Math.abs(height - before.height) > Math.max(2, wanted / 2);
    return (gone > 2 && short < Math.min(wanted, Math.max(NEAR_DROP, wanted / 4))) || hasGrown;
  };
}

/** Gives a function that tells whether the drop has changed the target, or made something where it fell: a copy, a wire.
 * @param {Element} target @param {Point} end @param {Element | undefined} source */
function watchTarget(target, end, source) {
  const sizes = new Map(allElements().map((el) => [el, el.childElementCount]));
  const isOwnThing = target !== document.body && !isWithin(source ?? null, target);
  const [text, state] = [tidy(target.textContent), stateOf(target)];
  /** @param {Element} el */
  const isMadeThere = (el) => {
    const parent = parentOf(el);
    if (sizes.has(el) || !parent || parent.childElementCount <= (sizes.get(parent) ?? Infinity)) return false;
    const { left, top, right, bottom } = boxOf(el);
    const isNear =
      end.x > left - NEAR_DROP && end.x < right + NEAR_DROP && end.y > top - NEAR_DROP && end.y < bottom + NEAR_DROP;
    return isShown(el) && !el.matches('[role=tooltip]') && (isNear || (isOwnThing && isWithin(el, target)));
  };
  const wordsChanged = () => withoutFigures(tidy(target.textContent)) !== withoutFigures(text);
  return () => allElements().some(isMadeThere) || stateOf(target) !== state || (isOwnThing && wordsChanged());
}

/** @type {() => Verdict} */
let verdictOfDrag = () => ({ verified: false });

/** With the ends that lie in this frame. `isNamed` is false where the drop is at a point, and not on an element.
 * @param {{from?: Handle, start: Point, to?: Handle, end: Point, isNamed: boolean}} drag */
export function noteDrag({ from, start, to, end, isNamed }) {
  const [source, target] = [from ? resolve(from) : undefined, to ? resolve(to) : undefined];
  const placeNow = source && watchPlace(source, isNamed ? target : undefined);
  const hasMoved = source && watchMove(source, start, target && end);
  const hasTaken = target && watchTarget(target, end, source);
  verdictOfDrag = () => {
    const landed = target && isNamed ? { in: nameOfTarget(target) } : undefined;
    return placeNow?.() ?? (hasMoved?.() || hasTaken?.() ? { verified: true, landed } : { verified: false });
  };
}

/** A page often lists the files that it has taken outside its drop zone. @param {{handle: Handle, names: string[]}} drop */
export function noteFileDrop({ handle, names }) {
  const zone = resolve(handle);
  const { x, y, width, height } = boxOf(zone);
  const hasTaken = watchTarget(zone, { x: x + width / 2, y: y + height / 2 }, undefined);
  const mentions = () => names.reduce((sum, name) => sum + document.body.innerText.split(name).length, 0);
  const before = mentions();
  verdictOfDrag = () => ({ verified: mentions() > before || hasTaken() });
}

export const judgeDrag = () => verdictOfDrag();
