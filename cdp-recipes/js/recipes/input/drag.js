// Where a person would drop a thing, and what became of it. Only the thing itself and its target count as evidence.

import {
  allElements,
  boxOf,
  clip,
  closestOf,
  elementAt,
  isShown,
  isWithin,
  parentOf,
  styleOf,
  tagOf,
  tidy,
} from '../../base/dom.js';
import { unclobbered } from '../../base/forms.js';
import { nameOf, valueOf } from '../../base/names.js';
import { controlAround, roleOf } from '../../base/roles.js';
import { textOf } from '../../element/content.js';
import { hintFor } from '../../element/hints.js';
import { resolve } from '../../element/locate.js';
import { follow } from '../../element/successor.js';

/** @typedef {import('../../element/locate.js').Handle} Handle @typedef {import('../../page/frames.js').Point} Point */

const ITEMS = '[draggable=true],li,tr,[role=listitem],[role=row],[role=option],[role=treeitem],[role=tab]';
const HEADINGS = 'h1,h2,h3,h4,h5,h6,[role=heading],legend,caption,header';
/** Past an item's middle, so that a list makes room, yet within the half that a folder takes for "into". */
const PAST_THE_MIDDLE = 0.2;
/** How near to the drop something new must appear, in pixels. */
const NEAR_DROP = 20;

/** @param {Element} el */
const sortOf = (el) => `${el.localName} ${el.classList[0] ?? ''}`;

/** @param {Element} item @param {Element | null} list */
const itemsLike = (item, list) =>
  [...(list?.children ?? [])].map(unclobbered).filter((el) => sortOf(el) === sortOf(item) && isShown(el));

/** The card or row that this is a part of, such as its handle or its title. @param {Element} el */
function itemAround(el) {
  const tallest = Math.max(boxOf(el).height * 2, 200);
  const isPastIt = (/** @type {Element} */ each) => each === document.body || boxOf(each).height > tallest;
  const isRepeated = (/** @type {Element} */ each) =>
    tidy(each.textContent) &&
    each.classList.length &&
    itemsLike(each, parentOf(each)).length > 1 &&
    (each === el ||
      ![...each.querySelectorAll(HEADINGS)].some((heading) => !isWithin(heading, el) && !isWithin(el, heading)));
  for (const test of [(/** @type {Element} */ each) => each.matches(ITEMS), isRepeated]) {
    const item = closestOf(el, (each) => isPastIt(each) || test(each));
    if (item && !isPastIt(item)) return item;
  }
  return el;
}

/** The list of such items that the target is, lies in, or heads; and the item there that it is part of.
 * @param {Element} item @param {Element} target */
function destinationOf(item, target) {
  const home = parentOf(item);
  if (
    !home ||
    !(item instanceof HTMLElement) ||
    (/absolute|fixed/.test(styleOf(target).position) && !item.matches(ITEMS))
  )
    return {};
  // Without a class, only a list's own tag tells that it is one.
  const isList = (/** @type {Element} */ el) =>
    el === home ||
    (sortOf(el) === sortOf(home) && (home.classList.length > 0 || /^(ul|ol|tbody|section)$/.test(home.localName)));
  const beside = closestOf(target, (el) => sortOf(el) === sortOf(item) && isList(parentOf(el) ?? el));
  if (beside) return { list: parentOf(beside), beside };
  if (controlAround(target)) return {};
  const listsIn = (/** @type {Element} */ el) =>
    [el, ...allElements(el)].filter((each) => isList(each) && each.checkVisibility());
  const column = closestOf(target, (el) => listsIn(el).length);
  const lists = column ? listsIn(column) : [];
  return lists.length === 1 && lists[0] !== home ? { list: lists[0] } : {};
}

/** Null where the target's middle will do. @param {{from: Handle, to: Handle}} ends */
export function dropPoint({ from, to }) {
  const item = itemAround(resolve(from));
  const { list, beside } = destinationOf(item, resolve(to));
  if (!list || beside === item) return null;
  const last = itemsLike(item, list).findLast(
    (each) => boxOf(each).bottom < Math.min(boxOf(list).bottom + 1, innerHeight),
  );
  const [own, { x, y, width, height }] = [boxOf(item), boxOf(beside ?? last ?? list)];
  const point = { x: x + width / 2, y: y + height / 2 };
  if (beside) {
    const isRow = Math.abs(own.y - y) < height / 2 && list === parentOf(item);
    const onward = list === parentOf(item) && (isRow ? own.x < x : own.y < y) ? 1 : -1;
    point[isRow ? 'x' : 'y'] += onward * PAST_THE_MIDDLE * (isRow ? width : height);
  } else if (last) {
    point.y = Math.min(y + height + own.height / 2, boxOf(list).bottom - 3, innerHeight - 3);
  } else {
    point.y = Math.min(point.y, (Math.max(y, 0) + innerHeight) / 2);
  }
  return isWithin(elementAt(point.x, point.y), beside ?? list) || !height ? point : null;
}

/** What a person would call the list: its label, or the heading of its column. @param {Element} list @param {Element} item */
function nameOfList(list, item) {
  const isOther = (/** @type {Element} */ el) => el !== list && sortOf(el) === sortOf(list) && !isWithin(el, list);
  const override = (/** @type {Element} */ el) =>
    parentOf(el) === list && sortOf(el) === sortOf(item) ? '' : undefined;
  for (
    let el = /** @type {Element | null} */ (list), level = 0;
    el && el !== document.body && level < 4;
    el = parentOf(el), level++
  ) {
    if (allElements(el).some(isOther)) break;
    const name =
      nameOf(el, roleOf(el)) ||
      textOf(el, { override })
        .split('\n')
        .find((line) => /\p{L}/u.test(line));
    if (name) return clip(tidy(name), 80);
  }
  const before = list.previousElementSibling;
  return before?.matches(HEADINGS) ? clip(tidy(before.textContent), 80) : tagOf(list);
}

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

/** Gives a function that tells what became of the dragged thing, or nothing where it is as it was.
 * @param {Element} source @param {Element | undefined} target @param {Point} start @param {Point | undefined} end */
function watchSource(source, target, start, end) {
  const item = itemAround(source);
  const home = parentOf(item) ?? item;
  const { list, beside } = target ? destinationOf(item, target) : {};
  const [findHome, findList, findTarget] = [home, list, beside ?? target].map((el) => el && follow(el, sortOf));
  const placeOf = (/** @type {Element} */ el) => itemsLike(el, parentOf(el)).indexOf(el);
  const cornerOf = () => ({
    x: boxOf(source).x + scrollX,
    y: boxOf(source).y + scrollY,
    size: boxOf(source).width + boxOf(source).height,
  });
  const [likeness, place, corner, state] = [likenessOfItem(item), placeOf(item), cornerOf(), stateOf(source)];
  const twins = new Set(
    allElements().filter((el) => el.localName === item.localName && likenessOfItem(el) === likeness),
  );
  /** @returns {Verdict | undefined} */
  return () => {
    const isHeir = (/** @type {Element} */ el) =>
      el.localName === item.localName && !twins.has(el) && likenessOfItem(el) === likeness;
    // A list that is keyed by position keeps its elements, and gives them other texts. An item's age changes by itself.
    const isSame = (/** @type {(text: string) => string} */ view) =>
      isShown(item) && view(likenessOfItem(item)) === view(likeness);
    const now = isSame(String)
      ? item
      : (allElements().filter(isHeir).find(isShown) ?? (isSame(withoutFigures) ? item : null));
    const [holder, aimedAt] = [now && parentOf(now), findTarget?.()];
    if (!now || !holder) return { verified: true, landed: target && { in: nameOfTarget(target) } };
    const isHome = holder === findHome?.();
    if (now instanceof HTMLElement && (!isHome || placeOf(now) !== place)) {
      const isBeside = !beside || !isHome || !aimedAt || Math.abs(placeOf(aimedAt) - placeOf(now)) <= 1;
      const isThere = list
        ? holder === findList?.() && isBeside
        : !aimedAt || isWithin(aimedAt, now) || isWithin(aimedAt, holder);
      const verified = isThere || (!!aimedAt && isWithin(now, aimedAt));
      return { verified, landed: { in: nameOfList(holder, now), position: placeOf(now) + 1 } };
    }
    if (stateOf(source) !== state) return { verified: true };
    if (!source.isConnected || !end) return undefined;
    const { x, y, size } = cornerOf();
    const hasFollowed = (x - corner.x) * (end.x - start.x) + (y - corner.y) * (end.y - start.y) > 0;
    const hasMoved = Math.hypot(x - corner.x, y - corner.y) > 2 && hasFollowed;
    return hasMoved || Math.abs(size - corner.size) > 2 ? { verified: true } : undefined;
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
  const ofSource = source && watchSource(source, isNamed ? target : undefined, start, target && end);
  const hasTaken = target && watchTarget(target, end, source);
  verdictOfDrag = () =>
    ofSource?.() ??
    (hasTaken?.() ? { verified: true, landed: target && { in: nameOfTarget(target) } } : { verified: false });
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
