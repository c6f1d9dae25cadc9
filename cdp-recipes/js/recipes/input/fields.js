// Form fields and editors: what kind each is, and what it holds.

import {
  Refusal,
  allElements,
  boxOf,
  closestOf,
  focusedElement,
  isShown,
  isWithin,
  parentOf,
  referenced,
  tidy,
} from '../../base/dom.js';
import { describe, valueOf } from '../../base/names.js';
import { CHECKABLE_ROLES, PICKER_TYPES, checkedOf, isEditingHost, isExpanded, roleOf } from '../../base/roles.js';
import { isSecret } from '../../base/secrets.js';
import { aim, requireEnabled, surfaceOf } from '../../element/aim.js';
import { textOf } from '../../element/content.js';
import { codeEditorAround, documentOf, isDrawnInPart } from '../../element/editors.js';
import { isPresented, resolve } from '../../element/locate.js';
import { isListening } from '../../element/pointer.js';
import { followedHandle, resolveCurrent } from '../../element/successor.js';
import { watchInput } from '../../page/arrival.js';
import { giveFocus } from '../../page/focus.js';
import { frameHeldBy } from '../../page/frames.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

/** The most characters in one box of a code or a number that is spread over several. */
const MAX_BOX = 4;

/** Whether a hidden textarea feeds an editor. A terminal's looks the same, and would pass the keys that move an
 * editor's caret on to a program, so only a sign of an editor counts. @param {Element} el */
function feedsEditor(el) {
  const declared = el.getAttribute('aria-multiline');
  return declared ? declared === 'true' : /editor|codemirror/i.test(surfaceOf(el).getAttribute('class') ?? '');
}

/** The empty string for what is no field. @param {Element} el */
export function kindOf(el) {
  const role = roleOf(el);
  if (CHECKABLE_ROLES.has(role)) return role.endsWith('radio') ? 'radio' : 'checkbox';
  if (el instanceof HTMLSelectElement) return 'select';
  if (el instanceof HTMLInputElement) {
    if (PICKER_TYPES.test(el.type) || el.type === 'range') return 'direct';
    return role === 'button' || el.type === 'hidden' ? '' : role === 'combobox' && el.readOnly ? 'list' : 'line';
  }
  if (el instanceof HTMLTextAreaElement) return surfaceOf(el) === el ? 'lines' : feedsEditor(el) ? 'proxy' : 'terminal';
  if (role === 'spinbutton' && el instanceof HTMLElement && el.isContentEditable) return 'segments';
  if (isEditingHost(el))
    return el instanceof HTMLElement && el.isContentEditable && !Reflect.get(el, 'editContext') ? 'editor' : 'proxy';
  if (role === 'slider') return 'slider';
  if (role === 'combobox' || role === 'listbox' || el.matches('[aria-haspopup=listbox]')) return 'list';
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
export function fieldFor(el) {
  // A widget's input for its form stands hidden beside what is drawn.
  if (el.matches('input[aria-hidden=true],select:is([aria-hidden=true],[hidden])')) {
    const drawn = parentOf(el)?.closest('[role=combobox]') ?? fieldFor(parentOf(el) ?? document.body);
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
  // A label that names no field stands beside its own.
  if (el instanceof HTMLLabelElement && !inside.length) {
    const beside = fieldFor(parentOf(el) ?? document.body);
    if (kindOf(beside)) return beside;
  }
  // A code editor's text is drawn beside its hidden field.
  const editor = closestOf(el, (each) =>
    [...each.children].some((child) => child instanceof HTMLTextAreaElement && kindOf(child) !== 'lines'),
  );
  return editor?.querySelector('textarea') ?? el;
}

/** @param {Element} el */
export function contentOf(el) {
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
export async function readField({ handle }) {
  const el = resolveCurrent(handle);
  const whole = codeEditorAround(el) || isDrawnInPart(el) ? await documentOf(el) : null;
  return { value: whole?.isWhole ? whole.text : contentOf(el), secret: isSecret(el) };
}

/** @param {Handle} handle */
export async function readFieldIfThere(handle) {
  try {
    return await readField({ handle });
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

/** A list or a box that is marked read-only is still worked by the pointer. @param {Element} el @param {string} kind */
const isReadOnly = (el, kind) =>
  !/^(list|checkbox|radio)$/.test(kind) && el.matches('input[readonly],textarea[readonly],[aria-readonly=true]');

/** @param {Element} el */
export const offersList = (el) =>
  roleOf(el) === 'combobox' ||
  el.matches('[aria-autocomplete=list],[aria-autocomplete=both],[aria-haspopup=listbox]') ||
  /autocomplete|typeahead|suggest/i.test(el.getAttribute('class') ?? '');

/** Whether the page may wait for a press before it offers anything. A field that turns the browser's suggestions off
 * often has its own. @param {Element} el */
function awaitsPress(el) {
  if (el.hasAttribute('list') || isExpanded(el) || surfaceOf(el) !== el) return false;
  return offersList(el) || (focusedElement() !== el && (isListening(el) || el.matches('[autocomplete=off]')));
}

/** This box and those after it, where a code is spread over a row of them. @param {Element} el */
function boxesFrom(el) {
  /** @param {Element} box */
  const sizeOf = (box) => {
    const { maxLength } = /** @type {HTMLInputElement} */ (box);
    return maxLength > 0 && maxLength <= MAX_BOX ? maxLength : Number(boxOf(box).width <= 70);
  };
  if (kindOf(el) !== 'line' || !sizeOf(el)) return [];
  const row = closestOf(parentOf(el), (each) => each.querySelectorAll('input').length > 1);
  const beside = (row ? allElements(row) : []).filter((each) => kindOf(each) === 'line' && isShown(each));
  const boxes = beside.slice(beside.indexOf(el)).filter((box) => Math.abs(boxOf(box).y - boxOf(el).y) < 5);
  return boxes.every(sizeOf) ? boxes.map((box) => [followedHandle(box), sizeOf(box)]) : [];
}

/** Such as `mdy`. Each part of a date is known by its highest value. @param {Element} el */
function orderOfParts(el) {
  const parts = [...(el.closest('[role=group]') ?? el).querySelectorAll('[role=spinbutton]')];
  const highest = parts.map((part) => Number(part.getAttribute('aria-valuemax')));
  return highest.map((most) => (most === 12 ? 'm' : most > 99 ? 'y' : most >= 28 && most <= 31 ? 'd' : '?')).join('');
}

/** Without a handle, the one editor that a frame is for. @param {{handle?: Handle}} target */
export function describeField({ handle }) {
  const named = handle
    ? resolve(handle)
    : (allElements().find((each) => kindOf(each) && isPresented(each)) ?? document.documentElement);
  const el = fieldFor(named);
  const kind = kindOf(el);
  return {
    handle: followedHandle(el),
    kind: isReadOnly(el, kind) ? 'readonly' : kind || 'none',
    label: describe(el),
    suggests: kind === 'line' && roleOf(el) === 'combobox' && !el.hasAttribute('list'),
    awaitsPress: /^lines?$/.test(kind) && awaitsPress(el),
    boxes: boxesFrom(el),
    order: kind === 'segments' ? orderOfParts(el) : '',
    frame: frameHeldBy(named),
  };
}

/** Leaves the page as it is where there is nothing to enter. @param {Parameters<typeof aim>[0]} request */
export async function aimAtField(request) {
  const el = fieldFor(resolve(request.handle));
  if (!kindOf(el)) throw new Refusal('not_editable', `${describe(el)} takes no input.`);
  const handle = followedHandle(el);
  return { ...(await aim({ ...request, handle })), handle };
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

/** The point of its track at which a slider has this value. @param {{handle: Handle, value: number}} request */
export function pointOnTrack({ handle, value }) {
  const slider = resolveCurrent(handle);
  const [min, max] = [slider.getAttribute('aria-valuemin') ?? 0, slider.getAttribute('aria-valuemax') ?? 100].map(
    Number,
  );
  const isUpright = slider.matches('[aria-orientation=vertical]');
  /** @param {DOMRect} box */
  const isTrack = ({ width, height }) => (isUpright ? height > 60 && height > width : width > 60 && width > height);
  const { x, y, width, height } = boxOf(closestOf(slider, (el) => isTrack(boxOf(el))) ?? slider);
  const share = Math.min(Math.max((value - min) / (max - min), 0.001), 0.999);
  const thumb = boxOf(slider);
  return isUpright
    ? { x: thumb.x + thumb.width / 2, y: y + height * (1 - share) }
    : { x: x + width * share, y: thumb.y + thumb.height / 2 };
}

/** @param {Element} el */
export function announceChange(el) {
  el.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  el.dispatchEvent(new Event('change', { bubbles: true }));
}
