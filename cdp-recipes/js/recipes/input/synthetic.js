// A pointer made by script, for what a real one cannot reach. The page can tell: `isTrusted` is false.

import { boxOf, closestOf, elementAt, isWithin, parentOf } from '../../base/dom.js';
import { pressable, requireEnabled } from '../../element/aim.js';
import { resolve } from '../../element/locate.js';
import { dispatchOwn, watchInput } from '../../page/arrival.js';
import { giveFocus, takesFocus, tellFocus } from '../../page/focus.js';
import { nextFrame } from '../../page/pace.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */
/** @typedef {{kind: string, x: number, y: number, button?: string, count?: number}} Step */

/** @param {{handle: Handle}} target */
export function aimSynthetic({ handle }) {
  const el = resolve(handle);
  requireEnabled(el);
  return pressable(el);
}

/** @type {{over: Element | null, down: Element | null, withMouse: boolean}} */
const pointerIs = { over: null, down: null, withMouse: true };

/** @param {Element} el @param {Step} step @param {EventModifierInit} keys */
function playStep(el, { kind, x, y, button = 'left', count = 0 }, keys) {
  const number = ['left', 'middle', 'right'].indexOf(button);
  /** @param {string} type @param {Element} [target] @param {Element | null} [relatedTarget] */
  const fire = (type, target = el, relatedTarget = null) => {
    const spreads = !/enter|leave/.test(type);
    const init = {
      ...{ ...keys, bubbles: spreads, cancelable: spreads, composed: spreads, view: window, relatedTarget },
      ...{ clientX: x, clientY: y, button: number, buttons: kind === 'down' ? [1, 4, 2][number] : 0 },
      ...{ detail: type.startsWith('pointer') ? 0 : count, pressure: kind === 'down' ? 0.5 : 0 },
      ...{ pointerType: 'mouse', pointerId: 1, isPrimary: true },
    };
    return dispatchOwn(target, /^(mouse|dbl)/.test(type) ? new MouseEvent(type, init) : new PointerEvent(type, init));
  };
  if (kind === 'move') {
    const left = pointerIs.over?.isConnected ? pointerIs.over : null;
    for (const device of left === el ? [] : ['pointer', 'mouse']) {
      if (left) fire(`${device}out`, left, el);
      for (let each = left; each && !isWithin(el, each); each = parentOf(each)) fire(`${device}leave`, each, el);
      fire(`${device}over`, el, left);
      const entered = [];
      for (let each = /** @type {Element | null} */ (el); each && !isWithin(left, each); each = parentOf(each)) {
        entered.unshift(each);
      }
      for (const each of entered) fire(`${device}enter`, each, left);
    }
    pointerIs.over = el;
    fire('pointermove');
    fire('mousemove');
  } else if (kind === 'down') {
    [pointerIs.down, pointerIs.withMouse] = [el, fire('pointerdown')];
    if (!pointerIs.withMouse || fire('mousedown')) giveFocus(closestOf(el, takesFocus));
    if (button === 'right') fire('contextmenu');
  } else {
    fire('pointerup');
    if (pointerIs.withMouse) fire('mouseup');
    const clicked = pointerIs.down?.isConnected ? closestOf(el, (each) => isWithin(pointerIs.down, each)) : el;
    if (clicked) fire(number ? 'auxclick' : 'click', clicked);
    if (clicked && count === 2 && !number) fire('dblclick', clicked);
  }
}

/** Each step goes to whatever lies at its point, as a real one would.
 * @param {{steps: Step[], keys: EventModifierInit}} input */
export async function playPointer({ steps, keys }) {
  for (const step of steps) {
    const el = elementAt(step.x, step.y);
    if (el) playStep(el, step, keys);
    tellFocus();
    // Frameworks draw in a microtask, and real events leave room for those.
    for (let turns = 0; turns < 4; turns++) await null;
  }
}

/** @param {{handle: Handle, steps: Step[], keys: EventModifierInit}} request */
export function clickSynthetic({ handle, steps, keys }) {
  const el = resolve(handle);
  const box = boxOf(el);
  watchInput();
  for (const step of steps) playStep(el, { ...step, x: box.x + box.width / 2, y: box.y + box.height / 2 }, keys);
}

/** An animation leaves the page's own markup and styles alone. @param {{handle: Handle}} target */
export function highlight({ handle }) {
  const outline = { outline: '3px solid #f59e0b', outlineOffset: '2px' };
  const el = resolve(handle);
  el.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  el.animate([outline, outline], 3000);
  return pressable(el);
}

/** The browser's own drag and drop, for a driver that cannot start it. False where the element is not of that kind.
 * @param {{from: {x: number, y: number}, to: {x: number, y: number}}} way */
export async function playNativeDrag({ from, to }) {
  const source = closestOf(elementAt(from.x, from.y), (el) => el instanceof HTMLElement && el.draggable);
  if (!source) return false;
  const dataTransfer = new DataTransfer();
  /** @param {string} type @param {{x: number, y: number}} at @param {Element | null} el */
  const fire = (type, at, el = elementAt(at.x, at.y)) =>
    el?.dispatchEvent(
      new DragEvent(type, {
        dataTransfer,
        clientX: at.x,
        clientY: at.y,
        bubbles: true,
        cancelable: true,
        composed: true,
      }),
    );
  await playPointer({ steps: ['move', 'down'].map((kind) => ({ kind, ...from })), keys: {} });
  if (!fire('dragstart', from, source)) return true;
  await nextFrame();
  fire('dragenter', to);
  if (fire('dragover', to) === false) fire('drop', to);
  fire('dragend', to, source);
  return true;
}
