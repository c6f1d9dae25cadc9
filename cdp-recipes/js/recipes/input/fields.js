// Form fields and editors: what kind each is, how to focus it, and what it holds.

import { Refusal, allElements, closestOf, focusedElement, isWithin, referenced, tidy } from '../../base/dom.js';
import { pace } from '../../base/driver.js';
import { describe, valueOf } from '../../base/names.js';
import { CHECKABLE_ROLES, WIDGET_ROLES, checkedOf, controlAround, isEditingHost, roleOf } from '../../base/roles.js';
import { isSecret } from '../../base/secrets.js';
import { aim, pressable, requireEnabled, surfaceOf } from '../../element/aim.js';
import { textOf } from '../../element/content.js';
import { handleOf, isPresented, resolve } from '../../element/locate.js';
import { watchInput } from '../../page/arrival.js';
import { giveFocus, placeCaret, takesFocus } from '../../page/focus.js';
import { frameHeldBy } from '../../page/frames.js';
import { nextFrame } from '../../page/pace.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

const SET_DIRECTLY = /^(date|time|datetime-local|month|week|range|color)$/;

/** Whether a hidden textarea feeds an editor. A terminal's looks the same, and would pass the keys that move an
 * editor's caret on to a program, so only a sign of an editor counts. @param {Element} el */
function feedsEditor(el) {
  const declared = el.getAttribute('aria-multiline');
  return declared ? declared === 'true' : /editor|codemirror/i.test(surfaceOf(el).getAttribute('class') ?? '');
}

/** The empty string for what is no field. @param {Element} el */
function kindOf(el) {
  const role = roleOf(el);
  if (CHECKABLE_ROLES.has(role)) return role.endsWith('radio') ? 'radio' : 'checkbox';
  if (el instanceof HTMLSelectElement) return 'select';
  if (el instanceof HTMLInputElement) {
    if (SET_DIRECTLY.test(el.type)) return 'direct';
    return role === 'button' || el.type === 'hidden' ? '' : role === 'combobox' && el.readOnly ? 'list' : 'line';
  }
  if (el instanceof HTMLTextAreaElement) return surfaceOf(el) === el ? 'lines' : feedsEditor(el) ? 'proxy' : 'terminal';
  if (role === 'spinbutton' && el instanceof HTMLElement && el.isContentEditable) return 'segments';
  if (isEditingHost(el))
    return el instanceof HTMLElement && el.isContentEditable && !Reflect.get(el, 'editContext') ? 'editor' : 'proxy';
  if (role === 'slider') return 'slider';
  if (role === 'combobox' || role === 'listbox' || el.getAttribute('aria-haspopup') === 'listbox') return 'list';
  if (role === 'radiogroup' || (role === 'group' && el.querySelector('[type=radio]'))) return 'list';
  return role === 'group' && el.querySelector('[role=spinbutton]:not(input)') ? 'segments' : '';
}

/** A field's open list of suggestions may stand beside it. @param {Element} el @param {Element} field */
function isPartOf(el, field) {
  const isItsList = () => ['aria-controls', 'aria-owns'].some((attribute) => referenced(field, attribute).includes(el));
  return isWithin(el, field) || (roleOf(el) === 'listbox' && isItsList());
}

/**
 * The field that is meant by a label, by a part of an editor, or by a wrapper with one field in it.
 * @param {Element} el
 * @returns {Element}
 */
function fieldFor(el) {
  // A widget's input for its form stands hidden beside what is drawn.
  if (el.matches('input[aria-hidden=true],select[aria-hidden=true]') && el.parentElement) {
    const drawn = fieldFor(el.parentElement);
    if (kindOf(drawn)) return drawn;
  }
  if (kindOf(el)) return el;
  const control = el instanceof HTMLLabelElement ? el.control : null;
  const around = control ?? closestOf(el, isEditingHost);
  if (around) return around;
  const inside = allElements(el).filter(
    (each) => kindOf(each) && isPresented(each) && each.getAttribute('aria-hidden') !== 'true',
  );
  const outermost = inside.filter((each) => !inside.some((other) => other !== each && isPartOf(each, other)));
  if (outermost.length === 1 && el !== document.body) return outermost[0];
  // A code editor's text is drawn beside its hidden field.
  const editor = closestOf(el, (each) =>
    [...each.children].some((child) => child.matches('textarea') && kindOf(child) !== 'lines'),
  );
  return editor?.querySelector('textarea') ?? el;
}

/** @param {Element} el */
function contentOf(el) {
  const kind = kindOf(el);
  if (kind === 'checkbox' || kind === 'radio') return String(checkedOf(el));
  if (kind === 'proxy' || kind === 'terminal') {
    const sized = closestOf(
      surfaceOf(el),
      (each) => each.clientHeight >= 12 && each.clientWidth >= 12 && !!each.textContent,
    );
    const furniture =
      '[aria-hidden=true][class*=gutter i],[class*=gutter i],[class*=margin],[class*=placeholder i],textarea,[role=alert]';
    return sized && sized !== document.body ? textOf(sized, { paragraphGap: 1, skip: furniture }) : '';
  }
  if (kind === 'editor')
    return textOf(el, { paragraphGap: 1, skip: '[class*=placeholder i][contenteditable=false]' }).replace(/\n$/, '');
  if (kind === 'segments') {
    return tidy(
      textOf(el, { skip: '[aria-hidden=true]:is(fieldset,legend),label,button' }).replace(
        /[\u200e\u2066-\u2069\n]/g,
        '',
      ),
    );
  }
  if (kind === 'slider') return el.getAttribute('aria-valuenow') ?? '';
  return el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement ? el.value : valueOf(el, roleOf(el));
}

/** @param {{handle: Handle}} target */
export function readField({ handle }) {
  const el = resolve(handle);
  return { value: contentOf(el), secret: isSecret(el) };
}

/** @param {Handle} handle */
export function readFieldIfThere(handle) {
  try {
    return readField({ handle });
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

/** A list or a box that is marked read-only is still worked by the pointer. @param {Element} el @param {string} kind */
const isReadOnly = (el, kind) =>
  !/^(list|checkbox|radio)$/.test(kind) && el.matches('input[readonly],textarea[readonly],[aria-readonly=true]');

/** Without a handle, the one editor that a frame is for. @param {{handle?: Handle}} target */
export function describeField({ handle }) {
  const named = handle
    ? resolve(handle)
    : (allElements().find((each) => kindOf(each) && isPresented(each)) ?? document.documentElement);
  const el = fieldFor(named);
  const kind = kindOf(el);
  return {
    handle: handleOf(el),
    kind: kind || 'none',
    label: describe(el),
    readOnly: isReadOnly(el, kind),
    suggests: kind === 'line' && roleOf(el) === 'combobox' && !el.hasAttribute('list'),
    frame: frameHeldBy(named),
  };
}

/** Leaves the page as it is where there is nothing to enter. @param {Parameters<typeof aim>[0]} request */
export function aimAtField(request) {
  const el = fieldFor(resolve(request.handle));
  const kind = kindOf(el);
  if (!kind || isReadOnly(el, kind)) throw new Refusal('not_editable', `${describe(el)} takes no input.`);
  return aim({ ...request, handle: handleOf(el) });
}

/** What has the keyboard here. Where that is a frame, the caller goes on inside it. */
export function focused() {
  const el = focusedElement() ?? document.documentElement;
  return { handle: handleOf(el), frame: frameHeldBy(el) };
}

/** @param {{handle: Handle, select?: 'all' | 'end'}} request */
export async function focusField({ handle, select }) {
  const named = resolve(handle);
  const el = (kindOf(named) === 'segments' && named.querySelector('[role=spinbutton]')) || named;
  const had = isWithin(focusedElement(), el);
  // Firefox would bring the tab to the front for the window's own call.
  if (el === document.body) (pace.standsIn ? /** @type {HTMLElement | null} */ (frameElement) : window)?.focus();
  if (!had) giveFocus(el);
  placeCaret(el);
  const isPlain = /^lines?$/.test(kindOf(el));
  // Editors put the selection back after they are focused.
  if (!had && select && !isPlain) await nextFrame();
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

/** @param {Element} field */
export function defaultButton(field) {
  const form =
    /** @type {HTMLInputElement} */ (field).form ?? closestOf(field, (each) => each instanceof HTMLFormElement);
  if (!form) return null;
  const root = /** @type {ParentNode} */ (form.getRootNode());
  const buttons = [...root.querySelectorAll('button,input')].map((each) => /** @type {HTMLButtonElement} */ (each));
  const native = buttons.find((each) => each.form === form && /^(submit|image)$/.test(each.type));
  return native ?? form.querySelector('[type=submit]');
}

/** How `submit` would go: by Enter in the field, or by this button where Enter only makes a new line.
 * @param {{handle: Handle}} target */
export function submitter({ handle }) {
  const el = resolve(handle);
  const button = defaultButton(el);
  return { presses: button && pressable(button), button: button && kindOf(el) !== 'line' ? handleOf(button) : null };
}

/** The browser's own pickers take no text, so their value is set as they would set it.
 * @param {{handle: Handle, value: string}} request */
export function setDirectly({ handle, value }) {
  const el = /** @type {HTMLInputElement} */ (resolve(handle));
  requireEnabled(el);
  const trial = Object.assign(document.createElement('input'), { type: el.type, value });
  const example = {
    date: '2030-12-31',
    time: '23:59',
    'datetime-local': '2030-12-31T23:59',
    month: '2030-12',
    week: '2030-W52',
    color: '#336699',
  }[el.type];
  const fits =
    el.type === 'range'
      ? value.trim() !== '' && !isNaN(Number(value))
      : el.type === 'color'
        ? /^#[\da-f]{6}$/i.test(value)
        : !value || trial.value;
  if (!fits) throw new Refusal('invalid_request', `${describe(el)} takes a value such as ${example ?? 5}.`);
  watchInput();
  giveFocus(el);
  el.value = value;
  announceChange(el);
  return el.type === 'range' ? String(Number(value)) : trial.value;
}

/** Gives the keyboard to an element, or to the field that it stands for. @param {{handle: Handle}} target */
export function focusFor({ handle }) {
  const named = resolve(handle);
  const el = named.matches('body,html') ? null : (controlAround(named) ?? fieldFor(named));
  if (!el) return giveFocus(null);
  requireEnabled(el);
  const target = closestOf(el, takesFocus);
  return focusField({ handle: handleOf(target ?? el) });
}

/** The browser would refuse to submit without a word to the page. @param {{handle: Handle}} target */
export function requireValidForm({ handle }) {
  const el = /** @type {HTMLInputElement} */ (resolve(handle));
  if (!el.form || el.form.hasAttribute('novalidate') || defaultButton(el)?.hasAttribute('formnovalidate')) return;
  const invalid = /** @type {HTMLInputElement | null} */ (el.form.querySelector(':invalid:not(fieldset)'));
  const reason = invalid
    ? `${describe(invalid)}: ${isSecret(invalid) ? 'not valid' : invalid.validationMessage}`
    : 'its button is disabled';
  if (invalid || defaultButton(el)?.matches(':disabled')) {
    throw new Refusal('input_not_delivered', `The text was entered, but the form cannot be submitted (${reason}).`);
  }
}

/** @param {Element} el */
export function announceChange(el) {
  el.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  el.dispatchEvent(new Event('change', { bubbles: true }));
}
