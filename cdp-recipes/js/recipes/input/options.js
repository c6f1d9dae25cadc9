// Choices in native and ARIA lists.

import {
  Refusal,
  allElements,
  clip,
  closestOf,
  focusedElement,
  isScrollable,
  isShown,
  isWithin,
  referenced,
  tidy,
} from '../../base/dom.js';
import { describe, nameOf } from '../../base/names.js';
import { checkedOf, isExpanded, isSelected, roleOf } from '../../base/roles.js';
import { requireEnabled } from '../../element/aim.js';
import { textOf } from '../../element/content.js';
import { isPresented, resolve, textHits } from '../../element/locate.js';
import { handleOf } from '../../page/identity.js';
import { resolveCurrent } from '../../element/successor.js';
import { isPopupRow, popupOf } from '../../element/suggestions.js';
import { watchInput } from '../../page/arrival.js';
import { giveFocus } from '../../page/focus.js';
import { announceChange } from './fields.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

const OPTION_ROLES = /^(option|menuitem|menuitemradio|menuitemcheckbox|treeitem|radio|checkbox)$/;
const MAX_LISTED = 50;

/** @type {WeakSet<Element>} What was in view before the list was opened cannot be part of it. */
let shownBefore = new WeakSet();

/** @param {Element} el */
export const isNewlyShown = (el) => !shownBefore.has(el);

/** The one whose text or value is the wanted one. Never a partial match: Java is not JavaScript.
 * @template {Element} T @param {T[]} options @param {string} wanted @param {(option: T) => (string | null)[]} namesOf */
function choose(options, wanted, namesOf) {
  const names = options.map((option) => namesOf(option).flatMap((name) => (name === null ? [] : tidy(name))));
  const exact = names.findIndex((each) => each.includes(tidy(wanted)));
  const loose = names.findIndex((each) => each.some((name) => name.toLowerCase() === tidy(wanted).toLowerCase()));
  return options[exact < 0 ? loose : exact];
}

/** @param {{handle: Handle, values: string[]}} request */
export function selectNative({ handle, values }) {
  const select = /** @type {HTMLSelectElement} */ (resolve(handle));
  if (values.length > 1 && !select.multiple)
    throw new Refusal('invalid_request', `${describe(select)} takes one choice.`);
  const all = [...select.options];
  const chosen = values.map((value) => {
    const option = choose(all, value, (each) => [each.value]) ?? choose(all, value, (each) => [each.label]);
    const options = all.slice(0, MAX_LISTED).map((each) => clip(tidy(each.label), 80));
    if (!option) throw new Refusal('no_element_matched', `No option is ${JSON.stringify(value)}.`, { options });
    requireEnabled(option);
    return option;
  });
  watchInput();
  giveFocus(select);
  for (const option of all) option.selected = chosen.includes(option);
  announceChange(select);
  return chosen.map((option) => tidy(option.label));
}

/** @param {{handle: Handle}} target */
export function selectedNative({ handle }) {
  return [.../** @type {HTMLSelectElement} */ (resolveCurrent(handle)).selectedOptions].map((option) =>
    tidy(option.label),
  );
}

/** @param {Element} [root] */
const optionsUnder = (root) => allElements(root).filter((el) => OPTION_ROLES.test(roleOf(el)) && isPresented(el));

/** The options that show now. @param {Element} control */
export function optionsOf(control) {
  const lists = [control, ...referenced(control, 'aria-controls'), ...referenced(control, 'aria-owns')];
  const own = lists.flatMap((list) => optionsUnder(list));
  if (own.length) return own;
  const popup = popupOf(control) ?? (isWithin(focusedElement(), control) ? popupOf(focusedElement()) : null);
  const stated = optionsUnder().filter((el) => isNewlyShown(el) || (popup && isWithin(el, popup)));
  if (stated.length || !popup) return stated;
  const rows = allElements(popup).filter((el) => (isPopupRow(el) || el.matches('a[href],button')) && isShown(el));
  return rows.filter((el) => !rows.some((outer) => outer !== el && isWithin(el, outer)));
}

/** @param {Element} option */
const labelOf = (option) => nameOf(option, roleOf(option), true);

/** @param {Element} option */
export const isChosen = (option) =>
  isSelected(option) || [option, ...option.querySelectorAll('input')].some((el) => checkedOf(el) === true);

/** @param {Element | undefined} option */
export const isOneOfSeveral = (option) =>
  !!option &&
  (/checkbox$/.test(roleOf(option)) ||
    !!option.querySelector('[type=checkbox]') ||
    !!closestOf(option, (el) => el.getAttribute('aria-multiselectable') === 'true'));

/** Whether the control's options are already in view. @param {{handle: Handle}} target */
export function prepareList({ handle }) {
  const control = resolveCurrent(handle);
  shownBefore = new WeakSet(
    isExpanded(control) ? [] : allElements().filter((el) => el.checkVisibility({ visibilityProperty: true })),
  );
  return isExpanded(control) || (roleOf(control) !== 'combobox' && optionsOf(control).length > 0);
}

/** Whether the words stand in the text, and not as part of longer ones. @param {string} text @param {string} wanted */
export function hasWords(text, wanted) {
  /** @param {string} words */
  const spaced = (words) =>
    ` ${words
      .toLowerCase()
      .replace(/[^\p{L}\p{N}+#]+/gu, ' ')
      .trim()} `;
  return spaced(wanted).trim() ? spaced(text).includes(spaced(wanted)) : text.includes(wanted);
}

/** With `byWords`, the one option that has these words counts too: "Paris" for "Paris, France".
 * @param {{handle: Handle, value: string, byWords: boolean}} request */
export function findOption({ handle, value, byWords }) {
  const control = resolveCurrent(handle);
  const options = optionsOf(control);
  /** @type {Element | undefined} */
  let option = choose(options, value, (each) => {
    const host = /** @type {ShadowRoot} */ (each.getRootNode()).host;
    const values = [each, host].flatMap((el) => ['value', 'data-value'].map((name) => el?.getAttribute(name) ?? null));
    return [labelOf(each), textOf(each).split('\n')[0], ...values];
  });
  // A list's last resort repeats what was typed, in quotation marks.
  const near = options.filter((each) => hasWords(labelOf(each), value) && !/["“«]/.test(labelOf(each)));
  if (byWords && near.length === 1) option ??= near[0];
  if (!options.length) {
    // A list without roles is whatever came into view.
    const hits = textHits(tidy(value), document.body).filter(
      ({ el, rank }) => rank < 4 && isNewlyShown(el) && isShown(el),
    );
    option = hits[0]?.el;
  }
  const typedInto = focusedElement();
  const filters = typedInto?.matches('input:read-write,textarea:read-write');
  return {
    option: option && {
      handle: handleOf(option),
      label: labelOf(option),
      chosen: isChosen(option),
      multiple: isOneOfSeveral(option),
      inControl: isWithin(option, control) && !isNewlyShown(option),
    },
    options: options.slice(0, MAX_LISTED).map((each) => clip(labelOf(each), 80)),
    filter:
      typedInto && filters && (isWithin(typedInto, control) || isNewlyShown(typedInto)) ? handleOf(typedInto) : null,
  };
}

/** @param {{handle: Handle, value: string}} request */
export function radioInGroup({ handle, value }) {
  const radio = resolve(handle);
  const name = radio.getAttribute('name');
  const group = closestOf(radio, (el) => el.matches(name ? 'form,body' : '[role=radiogroup],body'));
  const radios = optionsUnder(group ?? undefined).filter(
    (el) => roleOf(el) === 'radio' && el.getAttribute('name') === name,
  );
  const chosen = choose(radios, value, (each) => [labelOf(each), each.getAttribute('value')]);
  if (!chosen)
    throw new Refusal('no_element_matched', `No option is ${JSON.stringify(value)}.`, { options: radios.map(labelOf) });
  return handleOf(chosen);
}

/** Moves on through a list that draws only the options in view. @param {{handle: Handle, restart: boolean}} request */
export function scrollList({ handle, restart }) {
  const list = closestOf(
    optionsOf(resolveCurrent(handle))[0] ?? null,
    (el) => el !== document.body && isScrollable(el),
  );
  if (!list || list === document.documentElement) return false;
  const before = list.scrollTop;
  list.scrollTo({ top: restart ? 0 : before + list.clientHeight, behavior: 'instant' });
  return restart || list.scrollTop !== before;
}
