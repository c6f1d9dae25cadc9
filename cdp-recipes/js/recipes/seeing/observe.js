// Reports what the person does in this document, as the steps that would do the same.
//
// Each is reported at once, since the page may leave. A step has an `id`. One that comes again with the same id takes
// the place of that step and of all after it: so keys become one `fill`, and opening a list and picking becomes one `select`.

import {
  clip,
  closestOf,
  elementAt,
  focusedElement,
  isWithin,
  parentOf,
  referenced,
  styleOf,
  tidy,
} from '../../base/dom.js';
import { report } from '../../base/driver.js';
import { nameOf } from '../../base/names.js';
import { checkedOf, controlAround, roleOf } from '../../base/roles.js';
import { isSecret } from '../../base/secrets.js';
import { modelText } from '../../element/editors.js';
import { robustTarget } from '../../element/lasting.js';
import { isFileInput, search } from '../../element/locate.js';
import { showBanner } from '../../page/banner.js';
import { EPOCH } from '../../page/identity.js';
import { noteMessages, reportStandingMessages, watchMessages } from '../../page/messages.js';
import { contentOf, fieldFor, kindOf, offersList } from '../input/fields.js';

/** @typedef {{id: string, action: string, [field: string]: unknown}} Step */

const TYPED_KINDS = /^(line|lines|editor|proxy|direct|segments)$/;
/** They edit, scroll or move the focus, and the next step does that by itself. */
const PASSING_KEYS = /^(Tab|Shift|Control|Alt|AltGraph|Meta|CapsLock|Dead|Process|Unidentified|Page(Up|Down)|F\d+)$/;
const EDITING_KEYS = /^([acvxyz]|Backspace|Delete|Home|End|Arrow.*)$/i;
/** An editor has added its line by then, or by the next key. */
const NEW_LINE_MS = 50;
const DRAG_PIXELS = 8;
const DOUBLE_CLICK_MS = 400;
/** A press on plain content is a step only if the page answers it within this. */
const ANSWER_MS = 400;

/** @type {AbortController | undefined} */
let observing;
let leaseTimer = 0;
let stepCount = 0;
/** @type {(() => void) | undefined} Decides what the last Enter was. */
let judgeEnter;
/** @type {Step | undefined} */
let lastStep;
/** @type {{field: Element, step: Step, value: string} | undefined} The field being typed in, and what it last held. */
let typing;
/** @type {{id: string, target: object, label: string, values: string[]} | undefined} The list that is open. */
let openList;
/** @type {{el: Element, event: PointerEvent, box: DOMRect, step?: Step, isPlain: boolean, isAnswered?: boolean} | undefined} */
let heldPress;
/** @type {typeof heldPress} The press before, once it has ended. */
let endedPress;
/** @type {string | undefined} The id of the press that opened a file chooser. */
let chooserPress;
/** @type {Map<Element, string>} They never leave the page, not even as part of an element's name. */
const typedSecrets = new Map();

/** @param {object} event */
const reportObserved = (event) => report({ observed: event });
const newStepId = () => `${EPOCH}.${++stepCount}`;

/** The words of a label that leads to a widget which has no name, or is named by its own value. @param {Element} field */
function labelBeside(field) {
  const name = nameOf(field, roleOf(field));
  if (name && name !== tidy(field.textContent)) return '';
  const text = tidy(
    closestOf(parentOf(field), (each) => !!each.querySelector('label'))?.querySelector('label')?.textContent,
  );
  const [hit] = text ? search({ text, field: true }) : [];
  return hit && fieldFor(hit.el) === field ? text : '';
}

/** @param {Element} el @param {boolean} [isField] */
function targetOf(el, isField = false) {
  const text = isField && labelBeside(el);
  return text ? { text } : robustTarget(el, isField, [...typedSecrets.values()]);
}

/** @param {Element} field */
const labelOfField = (field) =>
  clip(labelBeside(field) || nameOf(field, roleOf(field)) || field.getAttribute('name') || '', 80);

/** @param {Step} step */
function reportStep(step) {
  lastStep = step;
  watchMessages();
  reportObserved({ kind: 'step', ...step });
}

/** A step that is not typing, and so ends any. @param {Step} step */
function takeStep(step) {
  endTyping();
  if (step.id !== openList?.id) openList = undefined;
  reportStep(step);
}

/** @param {Element} field */
const typedText = (field) => modelText(field) ?? contentOf(field);

/** The field is named before its first change, which may change its name too. @param {Element} field */
function beginTyping(field) {
  if (typing?.field === field) return;
  endTyping();
  const step = { id: newStepId(), action: 'fill', target: targetOf(field, true), label: labelOfField(field) };
  typing = { field, step, value: typedText(field) };
  if (offersList(field)) openList ??= { ...step, values: [] };
}

function readTyping() {
  const value = typing?.field.isConnected ? typedText(typing.field) : undefined;
  if (!typing || value === undefined || value === typing.value) return;
  typing.value = value;
  if (isSecret(typing.field)) typing.step.secret = true;
  if (typing.step.secret) typedSecrets.set(typing.field, value);
  reportStep({ ...typing.step, value: typing.step.secret ? undefined : value });
}

function endTyping() {
  readTyping();
  typing = undefined;
}

/** False where no list is known to be open. @param {Element} option */
function pickOption(option) {
  if (!openList) return false;
  const { id, target, label, values } = openList;
  values.push(nameOf(option, 'option'));
  const wasTyped = lastStep?.action === 'fill';
  typing = undefined;
  takeStep({ id, action: 'select', target, label, values, isChoice: !wasTyped });
  if (!option.closest('[aria-multiselectable=true]')) openList = undefined;
  return true;
}

/** What a press is meant for. Null where the field's own `input` event will tell. @param {Element} hit */
function meantByPress(hit) {
  const control = controlAround(hit);
  const native = hit.closest('select,input,textarea') ?? (control ? null : hit.closest('label')?.control);
  const field = native ?? fieldFor(control ?? hit);
  if (kindOf(field) === 'list' || (TYPED_KINDS.test(kindOf(field)) && offersList(field))) return control ?? field;
  const isEntered = native ? roleOf(native) !== 'button' || isFileInput(native) : TYPED_KINDS.test(kindOf(field));
  if (isEntered && (native || isWithin(hit, field) || kindOf(field) === 'proxy')) return null;
  return control ?? (hit instanceof SVGElement ? (hit.closest('svg') ?? hit) : hit);
}

/** The element is named now, since the page may take it away before the button is up. @param {PointerEvent} event */
function onObservedPress(event) {
  judgeEnter?.();
  const hit = elementAt(event.clientX, event.clientY);
  const el = hit && event.button !== 1 ? meantByPress(hit) : null;
  heldPress = undefined;
  if (!el) return void (hit?.matches('[type=search],[role=searchbox]') || (endTyping(), (openList = undefined)));
  if (roleOf(el) === 'option' && pickOption(el)) return;
  endTyping();
  const isPlain = !controlAround(el) && !/pointer|grab|move/.test(styleOf(el).cursor);
  // A replay would press its middle, where something else may be.
  if (isPlain && (el.querySelector('a,button,input,select') || tidy(el.textContent).length > 200)) return;
  const byPoint = el.localName === 'canvas' && window === top && { x: event.clientX, y: event.clientY };
  const modifiers = ['Alt', 'Control', 'Meta', 'Shift'].filter((key) => event.getModifierState(key));
  const step = {
    id: newStepId(),
    action: 'click',
    target: byPoint || targetOf(el),
    button: event.button ? 'right' : undefined,
    modifiers: modifiers.length ? modifiers : undefined,
  };
  heldPress = { el, event, box: el.getBoundingClientRect(), step, isPlain: isPlain && !byPoint };
}

/** @param {MouseEvent} event */
function onObservedRelease({ clientX: x, clientY: y, timeStamp }) {
  const [press, before] = [heldPress, endedPress];
  [heldPress, endedPress] = [undefined, press];
  if (!press?.step) return;
  const { el, event, box, step } = press;
  const hasLeft = x < box.left || x > box.right || y < box.top || y > box.bottom;
  if (hasLeft && Math.hypot(x - event.clientX, y - event.clientY) > DRAG_PIXELS) {
    press.step = undefined;
    const under = document.elementsFromPoint(x, y).find((each) => !isWithin(each, el) && !isCopyOf(each, el));
    if (under && !getSelection()?.toString())
      takeStep({ id: step.id, action: 'drag', target: { from: step.target, to: targetOf(under) } });
  } else if (before?.el === el && before.step && timeStamp - before.event.timeStamp < DOUBLE_CLICK_MS) {
    press.isAnswered = true;
    takeStep({ ...before.step, clickCount: 2 });
  } else if (!press.isPlain || press.isAnswered) {
    clickOrOpen(el, step);
  }
}

/** Libraries drag a copy under the pointer. @param {Element} one @param {Element} dragged */
const isCopyOf = (one, dragged) =>
  Boolean(
    closestOf(one, (each) => /fixed|absolute/.test(styleOf(each).position) && each.textContent === dragged.textContent),
  );

/** @param {Element} el @param {Step} step */
function clickOrOpen(el, step) {
  takeStep(step);
  if (roleOf(el) === 'option' || (kindOf(el) !== 'list' && !offersList(el))) return;
  openList = { id: step.id, target: targetOf(el, true), label: labelOfField(el), values: [] };
}

/** @param {MutationRecord[]} records */
function onObservedChange(records) {
  noteMessages(records);
  if (heldPress) heldPress.isAnswered = true;
  const press = endedPress;
  if (!press?.isPlain || press.isAnswered || !press.step) return;
  press.isAnswered = true;
  if (performance.now() - press.event.timeStamp < ANSWER_MS && !heldPress && !typing) takeStep(press.step);
}

/** In a field of several lines, Enter is a step only if it adds no line, as in a chat. @param {Step} step */
function sendUnlessNewLine(step) {
  const [entered, before] = [typing, typing?.value];
  const judge = () => {
    if (judgeEnter !== judge) return;
    judgeEnter = undefined;
    if (!entered || typing !== entered) return;
    const now = entered.field.isConnected ? typedText(entered.field) : '';
    if (now.trim() && now !== before) return;
    typing = undefined;
    takeStep(step);
  };
  judgeEnter = judge;
  setTimeout(judge, NEW_LINE_MS);
}

/** @param {KeyboardEvent} event @param {Element | null} el @returns {Step} */
function keyStep({ key, ctrlKey, metaKey, altKey, shiftKey }, el) {
  const held = [(ctrlKey || metaKey) && 'ControlOrMeta', altKey && 'Alt', shiftKey && key.length > 1 && 'Shift'];
  const chord = [...held.filter(Boolean), key === ' ' ? 'Space' : key].join('+');
  return { id: newStepId(), action: 'key', key: chord, target: el && kindOf(el) ? targetOf(el, true) : {} };
}

/** Any key but these two counts only if the page takes it. Else it is the browser's, or a password's that was typed astray.
 * @param {KeyboardEvent} event @param {Element | null} el */
function pressKey(event, el) {
  const step = keyStep(event, el);
  if (event.key === 'Enter' || event.key === 'Escape') takeStep(step);
  else setTimeout(() => event.defaultPrevented && takeStep(step));
}

/** @param {KeyboardEvent} event @param {Element} field */
function onKeyInField(event, field) {
  const { key, ctrlKey, metaKey, altKey, shiftKey } = event;
  const isChord = (ctrlKey || metaKey) && !altKey;
  beginTyping(field);
  if (key !== 'Enter' || isChord) {
    if (key === 'Escape' || (isChord && !EDITING_KEYS.test(key))) pressKey(event, field);
    return;
  }
  readTyping();
  if (kindOf(field) !== 'line') sendUnlessNewLine(keyStep(event, field));
  else if (lastStep && lastStep.id === typing?.step.id && !shiftKey && !altKey) takeStep({ ...lastStep, submit: true });
  else pressKey(event, field);
}

/** @param {KeyboardEvent} event */
function onObservedKey(event) {
  judgeEnter?.();
  const [{ key }, el] = [event, focusedElement()];
  if (key === 'Tab') openList = undefined;
  if (event.isComposing || PASSING_KEYS.test(key)) return;
  const kind = el ? kindOf(el) : '';
  const [option] = el && roleOf(el) === 'option' ? [el] : el ? referenced(el, 'aria-activedescendant') : [];
  if (key === 'Enter' && option && roleOf(option) === 'option' && pickOption(option)) return;
  if (kind === 'terminal') return reportObserved({ kind: 'leftOut', what: 'terminal' });
  if (el && TYPED_KINDS.test(kind)) return onKeyInField(event, el);
  // The `input` event of a native list, box or chooser tells.
  const isNative = el?.matches('select,input:is([type=checkbox],[type=radio],[type=file])');
  if (isNative || (openList && key.startsWith('Arrow'))) return;
  if (el && (key === 'Enter' || key === ' ') && controlAround(el) === el) {
    clickOrOpen(el, { id: newStepId(), action: 'click', target: targetOf(el) });
  } else pressKey(event, el);
}

/** @param {Event} event */
function onObservedInput(event) {
  const [origin] = event.composedPath();
  if (!(origin instanceof Element)) return;
  const field = fieldFor(origin);
  const kind = kindOf(field);
  if (TYPED_KINDS.test(kind)) {
    const isNew = typing?.field !== field;
    beginTyping(field);
    // A picker or the browser's autofill has changed it already.
    if (isNew && typing && event.type === 'input') typing.value = '';
    return void (event.type === 'input' && readTyping());
  }
  if (event.type !== 'input') return;
  const step = { id: newStepId(), target: targetOf(field, true), label: labelOfField(field) };
  if (isFileInput(field)) {
    const opener = chooserPress === lastStep?.id && lastStep?.action === 'click' ? lastStep : step;
    takeStep({ ...step, id: opener.id, target: opener.target, action: 'upload' });
  } else if (field instanceof HTMLSelectElement) {
    const isAgain = lastStep?.action === 'select' && JSON.stringify(lastStep.target) === JSON.stringify(step.target);
    const values = [...field.selectedOptions].map((option) => option.label);
    takeStep({ ...step, id: (isAgain && lastStep?.id) || step.id, action: 'select', values, isChoice: true });
  } else if (kind === 'checkbox' || kind === 'radio') {
    takeStep({ ...step, action: 'fill', checked: Boolean(checkedOf(field)) });
  }
}

/** @param {AbortSignal} signal */
function listenToPerson(signal) {
  /** @type {Record<string, (event: any) => void>} */
  const listeners = {
    pointerdown: onObservedPress,
    pointerup: onObservedRelease,
    drop: onObservedRelease,
    keydown: onObservedKey,
    // Some editors raise no `input`.
    keyup: ({ key }) => key !== 'Enter' && readTyping(),
    beforeinput: onObservedInput,
    paste: onObservedInput,
    input: onObservedInput,
  };
  for (const [type, listener] of Object.entries(listeners)) {
    addEventListener(type, (event) => event.isTrusted && listener(event), { capture: true, signal });
  }
  /** @param {Event} event */
  const onChooser = (event) => !event.isTrusted && isFileInput(event.target) && (chooserPress = lastStep?.id);
  addEventListener('click', onChooser, { capture: true, signal });
  const changes = new MutationObserver(onObservedChange);
  changes.observe(document, { subtree: true, childList: true, attributes: true });
  signal.addEventListener('abort', () => changes.disconnect());
}

/** A page's own way to the next raises `navigate`. The address bar and the browser's buttons raise none.
 * @param {AbortSignal} signal */
function listenToNavigation(signal) {
  const loadedBy = Reflect.get(performance.getEntriesByType('navigation')[0] ?? {}, 'type');
  reportObserved({
    kind: 'page',
    url: location.href,
    loadedAt: performance.timeOrigin,
    mayBeTyped: !document.referrer || loadedBy !== 'navigate',
  });
  /** @param {any} event */
  const onNavigate = ({ destination: { url, sameDocument }, navigationType, userInitiated }) => {
    if (navigationType === 'traverse' && userInitiated) {
      if (sameDocument) takeStep({ id: newStepId(), action: 'navigate', target: { url } });
      return;
    }
    // It answers a press as a change does.
    onObservedChange([]);
    if (!sameDocument) reportObserved({ kind: 'leaves' });
  };
  Reflect.get(window, 'navigation')?.addEventListener('navigate', onNavigate, { signal });
}

/** It ends by itself unless it is renewed, so that no page is watched for a gateway that has gone.
 * @param {{ttlMs: number}} lease */
export function observe({ ttlMs }) {
  clearTimeout(leaseTimer);
  if (window === top) showBanner(ttlMs > 0);
  if (!ttlMs) {
    observing?.abort();
    typedSecrets.clear();
    observing = typing = openList = heldPress = endedPress = lastStep = undefined;
    return;
  }
  leaseTimer = window.setTimeout(observe, ttlMs, { ttlMs: 0 });
  if (observing) return;
  const { signal } = (observing = new AbortController());
  if (window === top) listenToNavigation(signal);
  listenToPerson(signal);
  const onLoaded = () => (reportStandingMessages(), window === top && showBanner(true));
  if (document.readyState === 'loading') addEventListener('DOMContentLoaded', onLoaded, { signal });
  else onLoaded();
  // A page that comes back from the history's cache must be met anew.
  addEventListener('pagehide', () => observe({ ttlMs: 0 }), { signal });
}
