// After a choice in a list that the page draws: how to close that list, and whether its control shows the choice.

import {
  allElements,
  boxOf,
  closestOf,
  elementAt,
  isShown,
  isWithin,
  parentOf,
  styleOf,
  tidy,
} from '../../base/dom.js';
import { nameOf } from '../../base/names.js';
import { checkedOf, controlAround, isExpanded, roleOf } from '../../base/roles.js';
import { textOf } from '../../element/content.js';
import { isOnTop } from '../../element/modal.js';
import { resolveCurrent } from '../../element/successor.js';
import { handleOf, recall } from '../../page/identity.js';
import { nextFrame } from '../../page/pace.js';
import { kindOf } from './fields.js';
import { hasWords, isChosen, isNewlyShown, isOneOfSeveral, optionsOf } from './options.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

const LIST_PARTS = '[role=listbox],[role=option],[role=menu],[role=radio],label,[aria-live]';
const FADE_MS = 600;

/** What the control showed before its list was opened. @type {string[]} */
let shownAtFirst = [];

/** Its own text, and then that of each wrapper around it alone: a searchable list shows its choices beside its input.
 * @param {Element} control @param {Element | null} [option] */
function textsAround(control, option = null) {
  /** @param {Element} el */
  const isAnother = (el) =>
    !isWithin(el, control) &&
    !isWithin(control, el) &&
    kindOf(el) &&
    !el.closest(`${LIST_PARTS},[aria-hidden=true]`) &&
    isShown(el);
  /** An open list without roles is the part that holds the option and not the control. @param {Element} el */
  const override = (el) => (option && isWithin(option, el) && !isWithin(control, el) ? '' : undefined);
  const texts = [];
  for (
    let el = /** @type {Element | null} */ (control);
    el && el !== document.body && texts.length < 4;
    el = parentOf(el)
  ) {
    if (el !== control && allElements(el).some((each) => isAnother(each))) break;
    texts.push(
      el.matches('input,textarea') ? Reflect.get(el, 'value') : tidy(textOf(el, { skip: LIST_PARTS, override })),
    );
  }
  return texts;
}

/** @param {{handle: Handle}} target */
export function noteChoices({ handle }) {
  shownAtFirst = textsAround(resolveCurrent(handle));
}

/** `marks` is false where the option's mark follows the pointer, and so says nothing of a choice.
 * @param {{handle: Handle, option: Handle, label: string, chosen: boolean, inControl: boolean, marks: boolean}} request */
export function showsChoice({ handle, option, label, chosen, inControl, marks }) {
  const control = resolveCurrent(handle);
  const el =
    recall(option.id).el ?? optionsOf(control).find((each) => nameOf(each, roleOf(each), true) === label) ?? null;
  // In a list of one choice that opens and closes, the mark is often only the highlight.
  if (el && (inControl || isOneOfSeveral(el) || /radio$/.test(roleOf(el)))) {
    if (marks ? isChosen(el) : checkedOf(el) === true) return true;
    if (inControl) return false;
  }
  const kept = control.querySelector('select');
  if (kept) return [...kept.selectedOptions].some((each) => hasWords(label, each.label));
  /** A control may show only a part of the option. @param {string} text */
  const tells = (text = '') => hasWords(text, label) || (text.length > 1 && hasWords(label, text));
  // What was typed to narrow a list stays in the field while the list is open.
  const isStillAsking = control.matches('input,textarea') && (isExpanded(control) || (el !== null && isShown(el)));
  return textsAround(control, el).some((text, level) =>
    level ? tells(text) && (chosen || !tells(shownAtFirst[level])) : tells(text) && !isStillAsking,
  );
}

/** A point beside the control at which a press would work nothing. @param {Element} control */
function blankSpot(control) {
  const { left, top, right, bottom } = boxOf(control);
  const dialog = closestOf(control, (el) => el.matches('dialog,[role$=dialog]'));
  for (const gap of [8, 24, 60, 200]) {
    for (const [x, y] of [
      [right + gap, (top + bottom) / 2],
      [left - gap, (top + bottom) / 2],
      [right - 2, top - gap],
    ]) {
      const hit = elementAt(x, y);
      if (!hit || controlAround(hit) || hit.closest('label') || styleOf(hit).cursor === 'pointer') continue;
      const isBackdrop = isNewlyShown(hit) && !hit.firstChild && hit.clientWidth >= innerWidth - 20;
      if (isBackdrop || (isWithin(control, hit) && (!dialog || isWithin(hit, dialog)))) return { x, y };
    }
  }
  return null;
}

/** @param {{handle: Handle}} target */
export const spotBeside = ({ handle }) => blankSpot(resolveCurrent(handle));

/** Null where no list is open. @param {{handle: Handle, option?: Handle}} request */
export function waysToClose({ handle, option }) {
  const control = resolveCurrent(handle);
  const picked = option && recall(option.id).el;
  const row = [...optionsOf(control), picked].find(
    (el) => el && isNewlyShown(el) && isShown(el) && !isWithin(control, el),
  );
  if (control.hasAttribute('aria-expanded') ? !isExpanded(control) : !row) return null;
  const menu = closestOf(row ?? null, (el) => !isNewlyShown(parentOf(el) ?? el));
  /** @param {Element} el */
  const confirms = (el) => roleOf(el) === 'button' && /^(apply|done|ok)$/i.test(nameOf(el, 'button')) && isShown(el);
  const confirm = menu && !isWithin(control, menu) && allElements(menu).find(confirms);
  return {
    isStated: isExpanded(control),
    confirm: confirm ? handleOf(confirm) : null,
    outside: blankSpot(control),
    toggle: !control.matches('input:read-write,textarea') && isOnTop(control) ? handleOf(control) : null,
  };
}

/** Waits briefly for a list that is closing to finish fading. @param {{handle: Handle}} target */
export async function listGone({ handle }) {
  const limit = performance.now() + FADE_MS;
  const fading = () => optionsOf(resolveCurrent(handle)).some((el) => isNewlyShown(el) && roleOf(el) !== 'radio');
  while (performance.now() < limit && fading()) await nextFrame();
}
