// Ways to name an element that still hold on another visit to its page.

import { tidy } from '../base/dom.js';
import { unclobbered } from '../base/forms.js';
import { nameOf } from '../base/names.js';
import { roleOf } from '../base/roles.js';
import { isPresented, resolve, search } from './locate.js';

const MAX_WORDS = 80;
/** Ids with digits or colons are mostly made anew by each load. */
const LASTING_ID = /^[a-z][a-z_-]*$/i;

/** @param {Element} el @returns {string} */
function selectorOf(el) {
  if (LASTING_ID.test(el.id)) return `#${el.id}`;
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

/** Selectors that the page's authors chose, and that so outlast its layout. @param {Element} el */
function statedSelectors(el) {
  const isStated = (/** @type {string} */ name) => /^[^\d?#\\\n]{2,200}$/.test(el.getAttribute(name) ?? '');
  const stated = ['data-testid', 'data-test', 'data-cy', 'name', 'href'].filter(isStated);
  const selectors = stated.map(
    (name) => `${CSS.escape(el.localName)}[${name}=${JSON.stringify(el.getAttribute(name))}]`,
  );
  return [...(LASTING_ID.test(el.id) ? [`#${el.id}`] : []), ...selectors].map((selector) => ({ selector }));
}

/** The best way to name an element, chosen without a round trip, since a person's press does not wait. It is the one that
 * fits the fewest others. Words with digits often hold a count or a date, so they give way to a selector.
 * @param {Element} el @param {boolean} field @param {string[]} secrets No name may hold one of these. @returns {object} */
export function robustTarget(el, field, secrets) {
  const role = roleOf(el);
  const [name, text] = [nameOf(el, role), field ? '' : tidy(el instanceof HTMLElement ? el.innerText : el.textContent)];
  /** @param {string} words */
  const isFit = (words) => words && words.length <= MAX_WORDS && !secrets.some((each) => each && words.includes(each));
  const byWords = [...(role && isFit(name) ? [{ role, name }] : []), ...(isFit(text) ? [{ text }] : [])];
  const stated = statedSelectors(el);
  let [byIndex, fewest] = [/** @type {object | undefined} */ (undefined), Infinity];
  for (const target of /\d/.test(name || text) ? [...stated, ...byWords] : [...byWords, ...stated]) {
    const hits = search({ ...target, field }).filter((hit) => hit.el === el || isPresented(hit.el));
    const index = hits.findIndex((hit) => hit.el === el);
    const likes = index < 0 ? Infinity : hits.filter(({ rank }) => rank <= hits[index].rank).length;
    if (likes === 1) return target;
    if (likes < fewest) [byIndex, fewest] = [{ ...target, index }, likes];
  }
  const isOnlyField = field && role && search({ role }).filter((hit) => isPresented(hit.el)).length === 1;
  return byIndex ?? (isOnlyField ? { role } : null) ?? { selector: selectorOf(el) };
}

/** @param {{one: import('./locate.js').Handle, other: import('./locate.js').Handle}} handles */
export const areOneElement = ({ one, other }) => resolve(one) === resolve(other);
