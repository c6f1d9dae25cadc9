// Follows a control through a re-render during a call, so that evidence comes from the one that is there now.

import { allElements, parentOf } from '../base/dom.js';
import { unclobbered } from '../base/forms.js';
import { nameOf } from '../base/names.js';
import { roleOf } from '../base/roles.js';
import { handleOf, recall } from '../page/identity.js';
import { resolve } from './locate.js';

/** @typedef {import('./locate.js').Handle} Handle */

const MAX_FOLLOWED = 500;

/** @type {Map<number, () => Element | undefined>} */
const finders = new Map();

/** A list's name may hold its choice, so an id counts first. @param {Element} el */
function likenessOfControl(el) {
  const id = /^[\p{L}_-]+$/u.test(el.getAttribute('id') ?? '') && el.getAttribute('id');
  return [roleOf(el), el.getAttribute('name'), id || nameOf(el, roleOf(el), false)].join('\n');
}

/** Gives a function that finds the element, or else the one like it that has taken its place.
 * @param {Element} el @param {(el: Element) => string} [likenessOf] */
export function follow(el, likenessOf = likenessOfControl) {
  const likeness = likenessOf(el);
  /** @type {{around: Element, place: number}[]} From the inside out. */
  const path = [];
  for (let each = el, around; (around = parentOf(each)); each = around) {
    path.push({ around, place: [...around.children].map(unclobbered).indexOf(each) });
  }
  /** @param {Element | undefined} other */
  const isLike = (other) => other?.localName === el.localName && likenessOf(other) === likeness;
  return () => {
    if (el.isConnected) return el;
    const level = path.findIndex(({ around }) => around.isConnected);
    if (level < 0) return undefined;
    /** @type {Element | undefined} */
    let inPlace = path[level].around;
    for (let at = level; at >= 0; at--) inPlace = unclobbered(inPlace?.children[path[at].place]);
    if (isLike(inPlace)) return inPlace;
    const alike = allElements(path[level].around).filter(isLike);
    return alike.length === 1 ? alike[0] : undefined;
  };
}

/** A handle for [`resolveCurrent`]. @param {Element} el */
export function followedHandle(el) {
  const handle = handleOf(el);
  finders.set(handle.id, follow(el));
  if (finders.size > MAX_FOLLOWED) finders.delete(finders.keys().next().value ?? 0);
  return handle;
}

/** @param {Handle} handle */
export const resolveCurrent = (handle) => (!recall(handle.id).el && finders.get(handle.id)?.()) || resolve(handle);
