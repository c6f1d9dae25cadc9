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
  parentOf,
  referenced,
  tidy,
} from '../../base/dom.js';
import { describe, nameOf } from '../../base/names.js';
import { checkedOf, isExpanded, isSelected, roleOf } from '../../base/roles.js';
import { requireEnabled } from '../../element/aim.js';
import { textOf } from '../../element/content.js';
import { handleOf, isPresented, resolve, textHits } from '../../element/locate.js';
import { watchInput } from '../../page/arrival.js';
import { giveFocus } from '../../page/focus.js';
import { nextFrame } from '../../page/pace.js';
import { announceChange } from './fields.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

const OPTION_ROLES = /^(option|menuitem|menuitemradio|menuitemcheckbox|treeitem|radio)$/;
const MAX_LISTED = 50;

/** @type {WeakSet<Element>} What was in view before the list was opened cannot be part of it. */
let shownBefore = new WeakSet();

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
  return [.../** @type {HTMLSelectElement} */ (resolve(handle)).selectedOptions].map((option) => tidy(option.label));
}

/** @param {Element} [root] */
const optionsUnder = (root) => allElements(root).filter((el) => OPTION_ROLES.test(roleOf(el)) && isPresented(el));

/** @param {Element} control */
function optionsOf(control) {
  const lists = [control, ...referenced(control, 'aria-controls'), ...referenced(control, 'aria-owns')];
  const own = lists.flatMap((list) => optionsUnder(list));
  return own.length ? own : optionsUnder().filter((el) => !shownBefore.has(el));
}

/** @param {Element} option */
const labelOf = (option) => nameOf(option, roleOf(option), true);

/** Whether the control's options are already in view. @param {{handle: Handle}} target */
export function prepareList({ handle }) {
  const control = resolve(handle);
  shownBefore = new WeakSet(
    isExpanded(control) ? [] : allElements().filter((el) => el.checkVisibility({ visibilityProperty: true })),
  );
  return isExpanded(control) || (roleOf(control) !== 'combobox' && optionsOf(control).length > 0);
}

/** @param {{handle: Handle, value: string}} request */
export function findOption({ handle, value }) {
  const control = resolve(handle);
  const options = optionsOf(control);
  /** @type {Element | undefined} */
  let option = choose(options, value, (each) => {
    const host = /** @type {ShadowRoot} */ (each.getRootNode()).host;
    const values = [each, host].flatMap((el) => ['value', 'data-value'].map((name) => el?.getAttribute(name) ?? null));
    return [labelOf(each), textOf(each).split('\n')[0], ...values];
  });
  if (!options.length) {
    // A list without roles is whatever came into view.
    const hits = textHits(tidy(value), document.body).filter(
      ({ el, rank }) => rank < 4 && !shownBefore.has(el) && isShown(el),
    );
    option = hits[0]?.el;
  }
  const typedInto = focusedElement();
  const filters =
    typedInto instanceof HTMLInputElement &&
    !typedInto.readOnly &&
    /box$/.test(roleOf(typedInto)) &&
    roleOf(typedInto) !== 'checkbox';
  return {
    option: option && {
      handle: handleOf(option),
      label: labelOf(option),
      chosen: isSelected(option) || checkedOf(option) === true,
    },
    options: options.slice(0, MAX_LISTED).map((each) => clip(labelOf(each), 80)),
    filter: filters && (isWithin(typedInto, control) || !shownBefore.has(typedInto)) ? handleOf(typedInto) : null,
    multiple: closestOf(options[0] ?? null, (el) => el.getAttribute('aria-multiselectable') === 'true') !== null,
    open: control.hasAttribute('aria-expanded') ? isExpanded(control) : false,
  };
}

/** Waits briefly for a closed list to finish fading. */
export async function listGone() {
  const limit = performance.now() + 600;
  const fading = () => optionsUnder().some((el) => !shownBefore.has(el) && roleOf(el) !== 'radio');
  while (performance.now() < limit && fading()) await nextFrame();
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
  const list = closestOf(optionsOf(resolve(handle))[0] ?? null, (el) => el !== document.body && isScrollable(el));
  if (!list || list === document.documentElement) return false;
  const before = list.scrollTop;
  list.scrollTo({ top: restart ? 0 : before + list.clientHeight, behavior: 'instant' });
  return restart || list.scrollTop !== before;
}

/** Whether the control now shows the choice. @param {{handle: Handle, option: Handle, label: string}} request */
export function showsChoice({ handle, option, label }) {
  /** @param {Handle} each */
  const find = (each) => {
    try {
      return resolve(each);
    } catch {
      return null;
    }
  };
  const [control, chosen] = [find(handle), find(option)];
  if (chosen && (isSelected(chosen) || checkedOf(chosen) === true) && !control?.matches('input')) return true;
  const listOpen = chosen !== null && isShown(chosen);
  const wanted = label.toLowerCase();
  /** A control may show only the option's first words, or put a label before them. @param {string} text */
  const tells = (text) => {
    const shown = tidy(text).toLowerCase();
    return shown.includes(wanted) || (shown.length > 1 && wanted.includes(shown));
  };
  if (control instanceof HTMLInputElement && tells(control.value) && !isExpanded(control)) return true;
  // A searchable list shows its choices beside its input.
  let around = control;
  for (let level = 0; around && around !== document.body && level < 4; level++, around = parentOf(around)) {
    if (listOpen && isWithin(chosen, around) && !chosen.matches('[role]')) break;
    if (tells(textOf(around, { skip: '[role=listbox],[role=option],[role=menu],[role=radio],label,[aria-live]' })))
      return true;
  }
  return false;
}
