// The list or the calendar that a field has open. It is found by where it lies, since few pages say whose it is.

import { boxOf, elementAt, isWithin, parentOf, styleOf, tidy } from '../base/dom.js';
import { roleOf } from '../base/roles.js';

/** How far from its field, in pixels. */
const POPUP_GAPS = [10, 28];

/** @param {Element | null} field */
export function popupOf(field) {
  if (!field || !/^(textbox|searchbox|combobox)$/.test(roleOf(field))) return null;
  const { left, top, right, bottom, height } = boxOf(field);
  // Around an editor lie its own panels.
  if (height > 80) return null;
  /** @param {Element} el */
  const floats = (el) => /absolute|fixed/.test(styleOf(el).position) || el.matches('[role=listbox]');
  /** A fixed bar that merely passes by begins far to the side. @param {DOMRect} box */
  const isBeside = (box) =>
    Math.min(Math.abs(box.top - bottom), Math.abs(box.bottom - top)) <= 30 && left - box.left < 300;
  const ys = POPUP_GAPS.flatMap((gap) => [bottom + gap, top - gap]);
  // It may line up with the field's label, or with its far end.
  for (const [x, y] of ys.flatMap((y) => [left + 10, left - 25, right - 10].map((x) => [x, y]))) {
    let popup = null;
    for (let el = elementAt(x, y); el && !isWithin(field, el); el = parentOf(el)) {
      if (floats(el) && isBeside(boxOf(el)) && el.childElementCount && tidy(el.textContent)) popup = el;
    }
    if (popup && !popup.matches('label,header,nav,[role=tooltip],[role=alert]')) return popup;
  }
  return null;
}

/** Whether an element of such a list is one of its rows. @param {Element} el */
export function isPopupRow(el) {
  const isBlock = (/** @type {Element} */ each) => !/^(inline|contents|none)/.test(styleOf(each).display);
  if (!tidy(el.textContent) || el.querySelector('li,a[href],button,input,[role]')) return false;
  return el.localName === 'li' || (isBlock(el) && !el.closest('li') && ![...el.children].some(isBlock));
}
