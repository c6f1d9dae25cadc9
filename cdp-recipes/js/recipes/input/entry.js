// Entering a field and leaving it, as a person's hands do.

import { Refusal, allElements, closestOf, focusedElement, isWithin, labelsOf } from '../../base/dom.js';
import { pace } from '../../base/driver.js';
import { describe } from '../../base/names.js';
import { WIDGET_ROLES, controlAround, roleOf } from '../../base/roles.js';
import { pressable, requireEnabled } from '../../element/aim.js';
import { resolveCurrent } from '../../element/successor.js';
import { popupOf } from '../../element/suggestions.js';
import { watchInput } from '../../page/arrival.js';
import { giveFocus, placeCaret, takesFocus } from '../../page/focus.js';
import { frameHeldBy } from '../../page/frames.js';
import { handleOf } from '../../page/identity.js';
import { nextFrame, nextTask } from '../../page/pace.js';
import { awaitTimers, changeCount } from '../../page/settle.js';
import { hasCalendarOpen } from './calendar.js';
import { fieldFor, kindOf, offersList, readField } from './fields.js';
import { defaultButton } from './submit.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

/** Masks place the caret this soon after the focus comes, and check the text this soon after it goes. */
const FOCUS_TIMER_MS = 100;

/** @type {WeakSet<Element>} */
const focusedByAgent = new WeakSet();

/** What has the keyboard here. Where that is a frame, the caller goes on inside it. */
export function focused() {
  const el = focusedElement() ?? document.documentElement;
  return { handle: handleOf(el), frame: frameHeldBy(el) };
}

/** @param {{handle: Handle, select?: 'all' | 'end'}} request */
export async function focusField({ handle, select }) {
  const named = resolveCurrent(handle);
  const el = (kindOf(named) === 'segments' && named.querySelector('[role=spinbutton]')) || named;
  const had = isWithin(focusedElement(), el);
  // Firefox would bring the tab to the front for the window's own call.
  if (el === document.body) (pace.standsIn ? /** @type {HTMLElement | null} */ (frameElement) : window)?.focus();
  if (!had) giveFocus(el);
  if (!had) focusedByAgent.add(el);
  placeCaret(el);
  const isPlain = /^lines?$/.test(kindOf(el));
  // Editors put the selection back after they are focused.
  if (!had && select && !isPlain) await nextFrame();
  if (isPlain) await awaitTimers(FOCUS_TIMER_MS);
  if (!isWithin(focusedElement(), el))
    throw new Refusal('not_editable', `${describe(el)} does not take the keyboard's focus.`);
  // Firefox does not move an editor's caret for a key while the page lacks the focus.
  if (select === 'end' && pace.standsIn && kindOf(el) === 'editor' && !el.querySelector('p,div')) {
    getSelection()?.collapse(el, el.childNodes.length);
  }
  if (select && isPlain) {
    const field = /** @type {HTMLInputElement} */ (el);
    const { value } = field;
    field.select();
    if (select === 'end' && field.selectionStart !== null) field.setSelectionRange(value.length, value.length);
    // An email or number field has no such call, but a new value puts the caret at its end.
    else if (select === 'end' && pace.standsIn) for (field.value of ['', value]);
    else if (select === 'end') getSelection()?.modify('move', 'forward', 'documentboundary');
  }
  watchInput();
  return readField({ handle });
}

/** Gives the keyboard to an element, or to the field that it stands for. @param {{handle: Handle}} target */
export function focusFor({ handle }) {
  const named = resolveCurrent(handle);
  const el = named.matches('body,html') ? null : (controlAround(named) ?? fieldFor(named));
  if (!el) return giveFocus(null);
  requireEnabled(el);
  const target = closestOf(el, takesFocus);
  return focusField({ handle: handleOf(target ?? el) });
}

/** Whether leaving it would close it, or its list. A page gives the focus to a box that it has opened for one entry,
 * such as a file's new name, and takes that box away as the focus goes. @param {HTMLInputElement} el */
function mustKeepFocus(el) {
  const isForOneEntry = !focusedByAgent.has(el) && !el.form && !labelsOf(el).length;
  return isForOneEntry || offersList(el) || roleOf(el) === 'searchbox';
}

/** Leaves the field, so that the page takes its text, and comes back, so that a key still goes there.
 * @param {{handle: Handle}} target */
export async function leaveField({ handle }) {
  const el = resolveCurrent(handle);
  const [popup, before] = [popupOf(el), changeCount()];
  if (popup && hasCalendarOpen({ handle })) return 'calendar';
  if (popup || focusedElement() !== el || mustKeepFocus(/** @type {HTMLInputElement} */ (el))) return 'quiet';
  const { value } = /** @type {HTMLInputElement} */ (el);
  giveFocus(null);
  await nextTask();
  await awaitTimers(FOCUS_TIMER_MS);
  const now = /** @type {HTMLInputElement} */ (resolveCurrent(handle));
  if (focusedElement() === document.body) giveFocus(now);
  await awaitTimers(FOCUS_TIMER_MS);
  return now.value === value && changeCount() === before ? 'quiet' : 'answered';
}

/** A press on a disabled button takes the focus from a field, and that may enable it. False where none has it. */
export function leaveFocusedField() {
  const isInField = /^(lines?|direct)$/.test(kindOf(focusedElement() ?? document.documentElement));
  if (isInField) giveFocus(null);
  return isInField;
}

/** What these keys would press, with the focus where it is.
 * @param {{enter?: boolean, space?: boolean, accessKey?: string}} keys */
export function pressedByKeys({ enter, space, accessKey }) {
  const el = focusedElement() ?? document.documentElement;
  const role = roleOf(el);
  let pressed = null;
  const active = document.getElementById(el.getAttribute('aria-activedescendant') ?? '');
  if (accessKey) {
    pressed = allElements().findLast((each) => each.getAttribute('accesskey')?.toLowerCase() === accessKey);
  } else if ((enter || space) && active && !el.matches('input,textarea')) {
    pressed = active;
  } else if (enter && el instanceof HTMLInputElement && role !== 'button') {
    pressed = defaultButton(el);
  } else if ((enter || space) && el !== document.body && !/^(lines?|editor|proxy|terminal)$/.test(kindOf(el))) {
    pressed = WIDGET_ROLES.has(role) || !controlAround(el) ? el : null;
  }
  return pressed ? pressable(pressed) : null;
}

/** Begins the watch for keys, and tells what has the focus. */
export function aimKeys() {
  watchInput();
  return describe(focusedElement() ?? document.documentElement);
}
