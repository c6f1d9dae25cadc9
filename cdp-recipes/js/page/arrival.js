// Checks that input arrives, and stops a click that would land on something else.

import { elementAt } from '../base/dom.js';
import { mainWorld, report } from '../base/driver.js';
import { controlAround } from '../base/roles.js';
import { watchMessages } from './messages.js';
import { catchPopups } from './popups.js';
import { keepWatching, noteInput, watchMutations } from './settle.js';
import { tracePressOn } from './traces.js';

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
    if (event.type === 'click' || event.type === 'keydown') report('input');
    if (!(event instanceof MouseEvent) || !accepts) {
      arrived.keyed ||= KEY_EVENTS.includes(event.type);
      arrived.changed ||= event.type === 'input';
    } else if (event.type === 'pointermove') {
      arrived.moved ||= accepts(elementAt(event.clientX, event.clientY));
    } else if (!arrived.pressed) {
      const guarding = performance.now() < until;
      const hit = elementAt(event.clientX, event.clientY);
      arrived.missed ||= guarding && !accepts(hit);
      arrived.pressed = !arrived.missed;
      tracePressOn(controlAround(hit) ?? hit);
      if (!arrived.missed || !guarding) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  for (const type of ['pointermove', ...PRESS_EVENTS, ...KEY_EVENTS]) {
    addEventListener(type, onInput, { capture: true, signal: inputWatch.signal });
  }
  catchPopups(!keepOpener);
  tracePressOn(null);
  beginAgentsInput();
  watchMutations();
}

export function stopWatchingInput() {
  inputWatch.abort();
  return arrived;
}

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
  watchMessages();
  keepWatching();
}

mainWorld.answer('abb:print', () => isAgentAtWork() && (report('print'), true));
