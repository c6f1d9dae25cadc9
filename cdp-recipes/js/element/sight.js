// What a person sees of an element besides its content: whether it is in sight, and what of it is selected.

import { clip, closestOf, elementAt, isWithin, parentOf, styleOf } from '../base/dom.js';
import { isSecret } from '../base/secrets.js';

const MAX_SELECTION = 100;

/** False where something covers it, or a scroll area has cut it off. @param {Element} el @param {DOMRect} box */
export function isInSight(el, { left, top, right, bottom, width, height }) {
  /** @param {Element} outer */
  const cutsOff = (outer) => {
    if (outer.matches('html,body') || styleOf(outer).overflow === 'visible') return false;
    const box = outer.getBoundingClientRect();
    return box.right <= left || box.left >= right || box.bottom <= top || box.top >= bottom;
  };
  const hits = [0.5, 0.1, 0.9].flatMap((share) => elementAt(left + width * share, top + height * share) ?? []);
  if (hits.some((hit) => isWithin(hit, el))) return true;
  // Some leave the pointer to what is around them, and nothing is hit outside the viewport.
  const isUncovered = hits.every((hit) => isWithin(el, hit) || (parentOf(hit) === parentOf(el) && el.matches('input')));
  return isUncovered && !closestOf(parentOf(el), cutsOff);
}

/** Such as ` [selected text: "tea"]`, for the focused field, or for the body where the selection is in none.
 * @param {Element | null} el */
export function selectionIn(el) {
  let text = '';
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) {
    text = isSecret(el) ? '' : el.value.slice(el.selectionStart ?? 0, el.selectionEnd ?? 0);
  } else if (el && getSelection()?.isCollapsed === false) {
    const holder = document.activeElement?.matches(':read-write') ? document.activeElement : document.body;
    text = isWithin(el, holder) && el.matches('body,:read-write') ? String(getSelection()) : '';
  }
  return text.trim() ? ` [selected text: ${JSON.stringify(clip(text, MAX_SELECTION))}]` : '';
}
