// The fields that hold a secret which the agent gave by name, and the places where the page repeats one.

import { allElements, boxOf, eachChild } from '../base/dom.js';
import { entrust, isSecret, markSecret } from '../base/secrets.js';
import { resolve } from './locate.js';

/** @type {WeakSet<EventTarget>} */
const sealed = new WeakSet();

/** Enter in a one-line field counts as an edit too. @param {InputEvent} event */
function emptyIfSealed({ target, inputType }) {
  const field = /** @type {HTMLInputElement} */ (target);
  const submits = field.localName === 'input' && inputType === 'insertLineBreak';
  if (sealed.has(field) && !submits) field.value = '';
}

/** @param {{handles: import('./locate.js').Handle[], isSealed: boolean}} fields */
export function keepSecret({ handles, isSealed }) {
  entrust({ what: 'secret' });
  for (const field of /** @type {HTMLInputElement[]} */ (handles.map(resolve))) {
    markSecret(field);
    // It holds through "show password", and for a field that is no password's.
    field.style.setProperty('-webkit-text-security', 'disc', 'important');
    field.addEventListener('beforeinput', emptyIfSealed);
    if (isSealed && field.type !== 'password') sealed.add(field);
    else sealed.delete(field);
    // The browser would show it again on the way back.
    if (!isSealed) addEventListener('pagehide', () => (field.value = ''), { once: true });
  }
}

/** @param {{values: string[]}} secrets */
export function boxesOfSecrets({ values }) {
  const wanted = values.map((value) => value.toLowerCase());
  /** @param {string | null} text */
  const holdsOne = (text) => wanted.some((value) => text?.toLowerCase().includes(value));
  /** @type {DOMRect[]} */
  const boxes = [];
  for (const el of allElements()) {
    if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) {
      const isDotted = el.type === 'password' || (isSecret(el) && el.style.getPropertyValue('-webkit-text-security'));
      if (!isDotted && holdsOne(el.value)) boxes.push(boxOf(el));
    } else if (holdsOne(el.textContent) && el.checkVisibility()) {
      // The innermost element that has all of it, since markup may cut it up.
      let isInChild = false;
      eachChild(el, (child) => (isInChild ||= child instanceof Element && holdsOne(child.textContent)));
      const ownText = [...el.childNodes].some((child) => child instanceof Text && holdsOne(child.data));
      if (ownText || !isInChild) boxes.push(boxOf(el));
    }
  }
  return boxes.filter(({ width, height }) => width && height);
}
