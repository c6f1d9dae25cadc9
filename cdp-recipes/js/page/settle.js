// Tells when the page has finished answering input.

import { isUndrawn, mainWorld, pace } from '../base/driver.js';
import { noteMessages } from './messages.js';
import { nextFrame } from './pace.js';
import { noteTraces } from './traces.js';
import { noteRestyling } from './transitions.js';

const SETTLE_LIMIT_MS = 400;
/** A timer that is longer than this is no part of the answer to an input. */
export const ANSWER_TIMER_MS = 600;
const WATCH_MS = 15000;
const WATCHED = { subtree: true, childList: true, characterData: true, attributeOldValue: true };

/** @type {WeakMap<Node, number>} */
let timesChanged = new WeakMap();
let freshChanges = 0;
let allChanges = 0;
let lastContentChange = 0;
let watchTimer = 0;
/** @type {{hasBegun: boolean, passed: Promise<unknown>} | null} */
let frameAfterInput = null;
/** @type {(() => void)[]} */
const changeWaiters = [];

/** @param {MutationRecord[]} records */
function noteMutations(records) {
  allChanges++;
  if (records.some(({ type }) => type !== 'attributes')) lastContentChange = performance.now();
  for (const target of new Set(records.map((record) => record.target))) {
    const times = (timesChanged.get(target) ?? 0) + 1;
    timesChanged.set(target, times);
    // A node that changes again and again is a clock or an animation, not an answer.
    if (times <= 3) freshChanges++;
  }
  noteMessages(records);
  noteTraces(records);
  noteRestyling(records);
  for (const wake of changeWaiters.splice(0)) wake();
}

const mutations = new MutationObserver(noteMutations);

/** For changes that are the gateway's own, and no answer of the page's. @param {() => void} change */
export function unobserved(change) {
  const earlier = mutations.takeRecords();
  if (earlier.length) noteMutations(earlier);
  change();
  mutations.takeRecords();
}

/** Watches for a while only, so an idle page pays nothing. */
export function keepWatching() {
  if (!watchTimer) {
    mutations.observe(document, WATCHED);
    lastContentChange = performance.now();
  }
  clearTimeout(watchTimer);
  watchTimer = window.setTimeout(() => {
    mutations.disconnect();
    watchTimer = 0;
  }, WATCH_MS);
}

export function watchMutations() {
  timesChanged = new WeakMap();
  frameAfterInput = null;
  keepWatching();
}

/** The frame that shows the page's answer often comes before the call of `settle` does, so the input asks for it.
 * @param {boolean} mayBeLast Whether this event ends a click or a key. */
export function noteInput(mayBeLast) {
  frameAfterInput = null;
  if (!mayBeLast || pace.standsIn) return;
  // The page asks for its own frame after this, so the tasks that it queues there come after ours.
  const frame = { hasBegun: false, passed: nextFrame().then(() => new Promise((resolve) => setTimeout(resolve))) };
  frameAfterInput = frame;
  requestAnimationFrame(() => {
    frame.hasBegun = true;
    if (frameAfterInput === frame) freshChanges = 0;
  });
}

/** Waits for a frame in which nothing new changed. False if there was none in time. @param {boolean} afterInput */
export async function settle(afterInput) {
  keepWatching();
  const limit = performance.now() + SETTLE_LIMIT_MS;
  let frame = afterInput ? frameAfterInput : null;
  frameAfterInput = null;
  do {
    if (!frame?.hasBegun) freshChanges = 0;
    await (frame?.passed ?? nextFrame());
    frame = null;
  } while (freshChanges && performance.now() < limit);
  return freshChanges === 0;
}

/** Whether the page has set a timer of at most this length in answer to an event. @param {number} longestMs */
export const isTimerPending = (longestMs) => mainWorld.ask('abb:timer-pending', String(longestMs));

/** Gives whether there were any. One timer may set the next, so this waits twice their length.
 * @param {number} longestMs */
export async function awaitTimers(longestMs) {
  const limit = performance.now() + 2 * longestMs + 50;
  const waits = isTimerPending(longestMs);
  while (isTimerPending(longestMs) && performance.now() < limit) {
    await (isUndrawn() ? nextFrame() : new Promise((resolve) => setTimeout(resolve, 2)));
  }
  return waits;
}

/** Resolves a frame after the next change; soon anyway, since style and shadow roots change unobserved.
 * True where the caller must do the waiting, as timers are slow here. */
export async function nextChange() {
  keepWatching();
  if (isUndrawn()) return nextFrame().then(() => true);
  const changed = await new Promise((resolve) => {
    changeWaiters.splice(8);
    changeWaiters.unshift(() => resolve(true));
    setTimeout(resolve, 50, false);
  });
  if (changed) await nextFrame();
  return false;
}

export const changeCount = () => allChanges;

export function quietMs() {
  keepWatching();
  return performance.now() - lastContentChange;
}
