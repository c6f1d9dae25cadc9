// Which elements take the pointer, though no role says so.

import { boxOf, parentOf, styleOf, words } from '../base/dom.js';
import { nativeNode } from '../base/forms.js';
import { controlAround } from '../base/roles.js';

const HAND_CURSORS = words('pointer grab move');

/** @type {WeakSet<Node>} */
const listening = new WeakSet();

/** @param {Element} el */
export const isListening = (el) => listening.has(nativeNode(el));

/** @param {{nodes: Node[]}} found */
export function adoptListening({ nodes }) {
  for (const node of nodes) listening.add(node);
}

/** Where no debugger tells, `standalone/stand-in.js` names those that it can see. */
export function askWhoListens() {
  const adopt = (/** @type {Event} */ { target }) => target instanceof Element && listening.add(target);
  addEventListener('abb:listening', adopt, true);
  dispatchEvent(new Event('abb:name-listening'));
  removeEventListener('abb:listening', adopt, true);
}

/** Whether it is a list of things to press or drag, and so not one thing itself. @param {Element} el */
export function holdsItems(el) {
  const first = el.firstElementChild;
  if (first && el.querySelector('li,tr,text,[draggable=true]')) return true;
  if (!first || first instanceof HTMLFormElement || /^(inline|contents)$/.test(styleOf(first).display)) return false;
  const { cursor } = styleOf(first);
  return cursor !== styleOf(el).cursor && HAND_CURSORS.has(cursor);
}

/** Such a part is no second thing to press. @param {Element} el */
function fillsItsControl(el) {
  const [own, whole] = [el, controlAround(el) ?? el].map(boxOf);
  return controlAround(el) !== null && own.width * own.height * 3 >= whole.width * whole.height;
}

/** Whether it is a row of a list that listens on its rows' behalf. @param {Element} el */
function isDelegated(el) {
  const list = el.localName === 'li' || el.localName === 'tr' ? parentOf(el) : null;
  return list !== null && isListening(list) && !!el.textContent?.trim() && !el.querySelector('a[href],button,input,li');
}

/** Whether an element without a widget's role takes clicks or drags.
 * @param {Element} el @param {string} cursor @param {{cursor: string, inControl: boolean}} at Its parent's cursor, and whether it is part of a control.
 */
export function invitesPointer(el, cursor, at) {
  if (el.localName === 'body' || el.localName === 'html') return false;
  if (el instanceof HTMLLabelElement && (el.control || !HAND_CURSORS.has(cursor))) return false;
  const handled = isListening(el) || el.hasAttribute('onclick');
  if (at.inControl && (!handled || fillsItsControl(el))) return false;
  if (cursor !== at.cursor && HAND_CURSORS.has(cursor)) return true;
  if (el.getAttribute('draggable') === 'true') return true;
  // A listener on a large element usually stands in for the things inside it.
  return (handled || el.getAttribute('tabindex') === '0' || isDelegated(el)) && (el.textContent?.length ?? 0) <= 200;
}
