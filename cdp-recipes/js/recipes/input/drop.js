// Lists whose items can be dragged: which item is meant, which list, and where a person would let go.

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
import { nameOf } from '../../base/names.js';
import { controlAround, roleOf } from '../../base/roles.js';
import { textOf } from '../../element/content.js';
import { resolve } from '../../element/locate.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

const ITEMS = '[draggable=true],li,tr,[role=listitem],[role=row],[role=option],[role=treeitem],[role=tab]';
const HEADINGS = 'h1,h2,h3,h4,h5,h6,[role=heading],legend,caption,header';
/** Past an item's middle, so that a list makes room, yet within the half that a folder takes for "into". */
const PAST_THE_MIDDLE = 0.2;

/** Its tag and its first class. Later ones often tell of a state, and a short one, such as `ui`, of nothing.
 * @param {Element} el */
export const sortOf = (el) => `${el.localName} ${[...el.classList].find((name) => name.length > 2) ?? ''}`;

/** @param {Element} item @param {Element | null} list */
export const itemsLike = (item, list) =>
  [...(list?.children ?? [])].map(unclobbered).filter((el) => sortOf(el) === sortOf(item) && isShown(el));

/** The card or row that this is a part of, such as its handle or its title. @param {Element} el */
export function itemAround(el) {
  const tallest = Math.max(boxOf(el).height * 2, 200);
  const isPastIt = (/** @type {Element} */ each) => each === document.body || boxOf(each).height > tallest;
  const isRepeated = (/** @type {Element} */ each) =>
    tidy(each.textContent) &&
    each.classList.length &&
    itemsLike(each, parentOf(each)).length > 1 &&
    (each === el ||
      ![...each.querySelectorAll(HEADINGS)].some((heading) => !isWithin(heading, el) && !isWithin(el, heading)));
  /** An item that is alone in its list is known by its cursor, or by an empty list beside its own. @param {Element} each */
  const isAlone = (each) => {
    const list = parentOf(each) ?? each;
    const isEmptyTwin = (/** @type {Element} */ other) =>
      !other.firstElementChild && !tidy(other.textContent) && isShown(other);
    const twins = () => [...document.getElementsByClassName(list.getAttribute('class') ?? '')];
    const hasCursor = /grab|move/.test(styleOf(each).cursor) && styleOf(list).cursor !== styleOf(each).cursor;
    return (
      tidy(each.textContent) &&
      (hasCursor || /(card|item|task)$/i.test(each.classList[0] ?? '') || twins().some(isEmptyTwin))
    );
  };
  for (const test of [(/** @type {Element} */ each) => each.matches(ITEMS), isRepeated, isAlone]) {
    const item = closestOf(el, (each) => isPastIt(each) || test(each));
    if (item && !isPastIt(item)) return item;
  }
  return el;
}

/** The list of such items that the target is, lies in, or heads; and the item there that it is part of.
 * @param {Element} item @param {Element} target */
export function destinationOf(item, target) {
  const home = parentOf(item);
  if (
    !home ||
    !(item instanceof HTMLElement) ||
    (/absolute|fixed/.test(styleOf(target).position) && !item.matches(ITEMS))
  )
    return {};
  /** @param {Element} el */
  const placeOf = (el) => [...(parentOf(el)?.children ?? [])].indexOf(el);
  // Without a class, a list is known by its tag, or by lying at the same place in the next column.
  const isAlike = (/** @type {Element} */ el) =>
    home.classList.length > 0 ||
    /^(ul|ol|tbody)$/.test(home.localName) ||
    (placeOf(el) === placeOf(home) && parentOf(parentOf(el) ?? el) === parentOf(parentOf(home) ?? home)) ||
    (parentOf(el) === parentOf(home) && !el.matches(HEADINGS));
  const isList = (/** @type {Element} */ el) =>
    el === home || (home !== document.body && sortOf(el) === sortOf(home) && isAlike(el));
  const beside = closestOf(target, (el) => sortOf(el) === sortOf(item) && isList(parentOf(el) ?? el));
  if (beside) return { list: parentOf(beside), beside };
  if (controlAround(target)) return {};
  const listsIn = (/** @type {Element} */ el) =>
    [el, ...allElements(el)].filter((each) => isList(each) && each.checkVisibility());
  const under = target.closest(HEADINGS)?.nextElementSibling;
  const column = under && listsIn(under).length === 1 ? under : closestOf(target, (el) => listsIn(el).length);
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
export function nameOfList(list, item) {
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
