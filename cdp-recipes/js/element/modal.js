// Which dialog is in front, and so keeps a person from the rest of the page.

import { boxOf, closestOf, elementAt, isShown, isWithin, knownRoots, styleOf, tidy } from '../base/dom.js';
import { unclobbered } from '../base/forms.js';

/** @param {Element} el */
export const isPinned = (el) => /fixed|sticky/.test(styleOf(el).position);

/** @param {Element} el Whether a press on its middle would reach it. */
export function isOnTop(el) {
  const { left, top, right, bottom } = boxOf(el);
  const [x, y] = [Math.max(left, 0) + Math.min(right, innerWidth), Math.max(top, 0) + Math.min(bottom, innerHeight)];
  return isWithin(elementAt(x / 2, y / 2), el);
}

function statedDialogs() {
  const selector = 'dialog[open],[role=dialog],[role=alertdialog],[aria-modal=true]';
  const all = [document, ...knownRoots()].flatMap((root) => [...root.querySelectorAll(selector)]).map(unclobbered);
  return all.filter(isShown);
}

/** The layer in the middle, where one fixed layer lies over other content at both corners. */
function overlay() {
  /** @param {number} x @param {number} y */
  const layerAt = (x, y) => closestOf(elementAt(x, y), (el) => styleOf(el).position === 'fixed');
  const corner = layerAt(3, 3);
  if (!corner || corner === document.body || corner !== layerAt(innerWidth - 25, innerHeight - 25)) return null;
  const middle = layerAt(innerWidth / 2, innerHeight / 2);
  // An application's own frame may be fixed too, but nothing with text lies under that.
  const under = document.elementsFromPoint(3, 3).concat(document.elementsFromPoint(innerWidth / 2, innerHeight / 2));
  const isOverContent =
    under.map(unclobbered).some((el) => !isWithin(el, corner) && !isWithin(corner, el)) ||
    !isWithin(middle, corner) ||
    /^rgba/.test(styleOf(corner).backgroundColor.replace('rgba(0, 0, 0, 0)', ''));
  return middle && isOverContent && tidy(document.body.innerText).length > tidy(middle.textContent).length
    ? middle
    : null;
}

/** The outermost dialogs, modal or not. */
export function openModals() {
  const stated = statedDialogs();
  if (stated.length) return stated.filter((el) => !stated.some((outer) => outer !== el && isWithin(el, outer)));
  return [overlay() ?? []].flat();
}

export function frontModal() {
  if (!document.body) return null;
  const front = statedDialogs().findLast(isOnTop);
  if (front?.matches(':modal,[aria-modal=true]')) return front;
  const layer = overlay();
  return layer && (front ?? layer);
}
