// Ways to name an element that still hold on another visit to its page.

import { tidy } from '../base/dom.js';
import { unclobbered } from '../base/forms.js';
import { nameOf } from '../base/names.js';
import { roleOf } from '../base/roles.js';
import { resolve } from './locate.js';

const MAX_WORDS = 80;

/** Ids with digits or colons are mostly made anew by each load. @param {Element} el @returns {string} */
function selectorOf(el) {
  if (/^[a-z][a-z_-]*$/i.test(el.id)) return `#${el.id}`;
  const tag = CSS.escape(el.localName);
  const name = el.getAttribute('name');
  if (name) return `${tag}[name="${CSS.escape(name)}"]`;
  const parent = unclobbered(el.parentElement);
  if (!parent || el === document.body) return tag;
  const kin = [...parent.children].map(unclobbered).filter((each) => each.localName === el.localName);
  return `${selectorOf(parent)} > ${tag}${kin.length > 1 ? `:nth-of-type(${kin.indexOf(el) + 1})` : ''}`;
}

/** The most readable first. Whether one finds this element is for the caller to try.
 * @param {{handle: import('./locate.js').Handle, byText: boolean}} request */
export function lastingTargets({ handle, byText }) {
  const el = resolve(handle);
  const role = roleOf(el);
  const [name, text] = [nameOf(el, role), tidy(el.textContent)];
  return [
    role && name && { role, name },
    role && { role },
    byText && text && text.length <= MAX_WORDS && { text },
    { selector: selectorOf(el) },
  ].filter(Boolean);
}

/** @param {{one: import('./locate.js').Handle, other: import('./locate.js').Handle}} handles */
export const areOneElement = ({ one, other }) => resolve(one) === resolve(other);
