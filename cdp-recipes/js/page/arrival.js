// Checks that input arrives, and stops a click that would land on something else.

import { elementAt } from '../base/dom.js';
import { catchPopups } from './popups.js';
import { noteInput, watchMutations } from './settle.js';

const PRESS_EVENTS = [
  'pointerdown',
  'mousedown',
  'pointerup',
  'mouseup',
  'click',
  'auxclick',
  'dblclick',
  'contextmenu',
];
const KEY_EVENTS = ['keydown', 'keyup', 'beforeinput', 'input'];
const LAST_EVENTS = ['click', 'keyup', 'input'];
/** After this a press is the person's, and none of our business. */
const GUARD_MS = 2000;

let arrived = { moved: false, pressed: false, missed: false, keyed: false, changed: false };
let inputWatch = new AbortController();
inputWatch.abort();
/** @type {WeakSet<Event>} */
const ownEvents = new WeakSet();

/** An event that counts as the agent's input. False if the page cancelled it. @param {Element} el @param {Event} event */
export function dispatchOwn(el, event) {
  ownEvents.add(event);
  return el.dispatchEvent(event);
}

/** @param {{accepts?: (hit: Element | null) => boolean, keepOpener?: boolean}} [expected] */
export function watchInput({ accepts, keepOpener = false } = {}) {
  stopWatchingInput();
  inputWatch = new AbortController();
  arrived = { moved: false, pressed: false, missed: false, keyed: false, changed: false };
  const until = performance.now() + GUARD_MS;
  /** @param {Event} event */
  const onInput = (event) => {
    if (!event.isTrusted && !ownEvents.has(event)) return;
    noteInput(LAST_EVENTS.includes(event.type));
    // Told at once, since the page may answer by closing itself.
    if (event.type === 'click' || event.type === 'keydown') Reflect.get(globalThis, 'abbPopup')?.('input');
    if (!(event instanceof MouseEvent) || !accepts) {
      arrived.keyed ||= KEY_EVENTS.includes(event.type);
      arrived.changed ||= event.type === 'input';
    } else if (event.type === 'pointermove') {
      arrived.moved ||= accepts(elementAt(event.clientX, event.clientY));
    } else if (!arrived.pressed) {
      const guarding = performance.now() < until;
      arrived.missed ||= guarding && !accepts(elementAt(event.clientX, event.clientY));
      arrived.pressed = !arrived.missed;
      if (!arrived.missed || !guarding) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  for (const type of ['pointermove', ...PRESS_EVENTS, ...KEY_EVENTS]) {
    addEventListener(type, onInput, { capture: true, signal: inputWatch.signal });
  }
  catchPopups(!keepOpener);
  beginAgentsInput();
  watchMutations();
}

export function stopWatchingInput() {
  inputWatch.abort();
  return arrived;
}

/** A canvas that has drawn another site's picture cannot be read. @param {HTMLCanvasElement} canvas */
function pixelsOf(canvas) {
  try {
    return canvas.toDataURL();
  } catch {
    return '';
  }
}

let arrangement = () => '';
let arrangementBefore = '';

/** Notes what a drag could change: the page's text, its fields, and where the element is.
 * @param {Element} el */
export function noteArrangement(el) {
  arrangement = () => {
    const { x, y } = el.getBoundingClientRect();
    const values = [...document.querySelectorAll('input')].map((input) => input.value);
    return el instanceof HTMLCanvasElement
      ? pixelsOf(el)
      : [Math.round(x + scrollX), Math.round(y + scrollY), ...values, document.body.innerText].join();
  };
  arrangementBefore = arrangement();
}

export const rearranged = () => arrangement() !== arrangementBefore;

export const inputSoFar = () => arrived;

/** As long as the browser lets a page copy after a click. */
const AT_WORK_MS = 5000;

let lastInputAt = -Infinity;

let isInterrupted = false;

/** Until then, trusted input is a raw CDP client's. */
let rawInputUntil = 0;

export const sinceAgentsInput = () => performance.now() - lastInputAt;
export const isAgentAtWork = () => !isInterrupted && sinceAgentsInput() < AT_WORK_MS;

/** @param {Event} event */
function onPersonsInput(event) {
  if (event.isTrusted && inputWatch.signal.aborted && performance.now() > rawInputUntil) isInterrupted = true;
}

/** What the page does from now on is in answer to the agent, until the person's next press or key.
 * @param {number} [rawInputMs] */
export function beginAgentsInput(rawInputMs = 0) {
  for (const type of ['pointerdown', 'keydown']) addEventListener(type, onPersonsInput, true);
  [lastInputAt, isInterrupted] = [performance.now(), false];
  rawInputUntil = Math.max(rawInputUntil, lastInputAt + rawInputMs);
}
