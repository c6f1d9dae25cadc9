// Moves the keyboard's focus. A page that lacks the window's focus is told nothing of that by the browser.

import { focusedElement } from '../base/dom.js';
import { pace } from '../base/driver.js';
import { isEditingHost } from '../base/roles.js';

/** @param {Element} el */
export const takesFocus = (el) =>
  el instanceof HTMLElement && (el.tabIndex >= 0 || el.hasAttribute('tabindex') || isEditingHost(el));

/** @type {WeakMap<Element, string>} What each field held when it got the focus. */
const valuesOnEntry = new WeakMap();

/** Tells of a changed field, as leaving it or Enter does. @param {Element | null} el */
export function commitValue(el) {
  const { value } = /** @type {HTMLInputElement} */ (el ?? {});
  if (!el || (valuesOnEntry.get(el) ?? value) === value) return;
  valuesOnEntry.set(el, value);
  el.dispatchEvent(new Event('change', { bubbles: true }));
}

/** @type {Element | null} What has the focus, as far as the page has heard. */
let heardOf = null;

/** @param {Event} event */
function onFocusEvent({ type, target, isTrusted }) {
  if (type === 'change' && target instanceof Element && valuesOnEntry.has(target)) {
    valuesOnEntry.set(target, /** @type {HTMLInputElement} */ (target).value);
  } else if (isTrusted && type !== 'change') {
    heardOf = focusedElement();
  }
}

export function followFocus() {
  heardOf = focusedElement();
  for (const type of ['focus', 'blur', 'change']) addEventListener(type, onFocusEvent, true);
}

/** An editor gets none by itself in such a page. @param {Element | null} el */
export function placeCaret(el) {
  const lacksOne =
    el instanceof HTMLElement && el.isContentEditable && !el.contains(getSelection()?.anchorNode ?? null);
  if (lacksOne && pace.standsIn) getSelection()?.collapse(el, 0);
}

/** After typing, Firefox scrolls to the caret with the next real frame: in a hidden tab seconds later, undoing any
 * scroll since. Setting the selection to what it is replaces that with a scroll inside the field alone. */
export function cancelCaretScroll() {
  const el = focusedElement();
  if (
    pace.standsIn &&
    (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) &&
    el.selectionStart !== null
  )
    el.setSelectionRange(el.selectionStart, el.selectionEnd, el.selectionDirection ?? undefined);
}

/** Tells the page where the focus has gone, if the browser has not. */
export function tellFocus() {
  const [left, now] = [heardOf, focusedElement()];
  heardOf = now;
  if (left === now || !pace.standsIn || document.hasFocus()) return;
  commitValue(left);
  if (now?.matches('textarea,input:read-write')) valuesOnEntry.set(now, /** @type {HTMLInputElement} */ (now).value);
  placeCaret(now);
  /** @param {Element | null} target @param {string[]} types @param {Element | null} other */
  const tell = (target, types, other) => {
    const relatedTarget = other === document.body ? null : other;
    for (const type of target === document.body ? [] : types) {
      target?.dispatchEvent(new FocusEvent(type, { relatedTarget, composed: true, bubbles: type === types[1] }));
    }
  };
  tell(left, ['blur', 'focusout'], now);
  tell(now, ['focus', 'focusin'], left);
}

/** @param {Element | null} el Null takes the focus away. */
export function giveFocus(el) {
  tellFocus();
  if (el) /** @type {HTMLElement} */ (el).focus?.({ preventScroll: true });
  else /** @type {HTMLElement | null} */ (focusedElement())?.blur?.();
  tellFocus();
}
