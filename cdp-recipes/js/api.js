// The functions that a driver may call, by name and with JSON arguments.

import { Refusal, adoptRoots, boxOf, gatherHosts, gatheredHosts, openClosedRoots, rootsToAsk } from './base/dom.js';
import { pace } from './base/driver.js';
import { entrust } from './base/secrets.js';
import { unseen, withoutInvisible } from './base/unseen.js';
import { aim, aimAtPoint, bringIntoView, outOfFrame, surfaceOf } from './element/aim.js';
import { areOneElement, lastingTargets } from './element/lasting.js';
import { isPresented, locate, resolve, search } from './element/locate.js';
import { adoptListening, askWhoListens } from './element/pointer.js';
import { boxesOfSecrets, keepSecret } from './element/secrets.js';
import { surroundings } from './element/surroundings.js';
import { isQuickToWalk, walk } from './element/walk.js';
import { inputSoFar, stopWatchingInput } from './page/arrival.js';
import { adoptChooser } from './page/chooser.js';
import { cancelCaretScroll, followFocus } from './page/focus.js';
import {
  adoptFrame,
  awaitGreeting,
  expectGreeting,
  frameAt,
  frameBox,
  greetParent,
  guessFrame,
  intoFrame,
  strayFrames,
  viewport,
  visualOffset,
} from './page/frames.js';
import { EPOCH, printOf, recall, takeOverIds } from './page/identity.js';
import { hideMark, mark, ownTitle } from './page/marks.js';
import { reportStandingMessages } from './page/messages.js';
import { framesFlow, nextFrame, twoFrames } from './page/pace.js';
import { catchPopups, postForm } from './page/popups.js';
import {
  ANSWER_TIMER_MS,
  awaitTimers,
  changeCount,
  isTimerPending,
  nextChange,
  quietMs,
  settle,
} from './page/settle.js';
import { traces } from './page/traces.js';
import { awaitTransitions } from './page/transitions.js';
import { environment } from './recipes/development/environment.js';
import { awaitCalm, stampTrace, vitals, watchInteractions } from './recipes/development/vitals.js';
import { baseAddress, beginFetch, endFetch, readFetch, showsAddress } from './recipes/files/fetch.js';
import { media } from './recipes/files/media.js';
import { unveilFrames, veilFrames } from './recipes/files/print.js';
import { storage } from './recipes/files/stores.js';
import { checkFileInput, deliverFiles, stagePart, unstage, uploadWay } from './recipes/files/upload.js';
import { hasCalendarOpen, nextInCalendar } from './recipes/input/calendar.js';
import { listGone, noteChoices, showsChoice, spotBeside, waysToClose } from './recipes/input/choices.js';
import { useAgentsClipboard } from './recipes/input/clipboard.js';
import { judgeDrag, noteDrag, noteFileDrop } from './recipes/input/drag.js';
import { dropPoint } from './recipes/input/drop.js';
import { insertText } from './recipes/input/edit.js';
import {
  aimKeys,
  focusField,
  focusFor,
  focused,
  leaveField,
  leaveFocusedField,
  pressedByKeys,
} from './recipes/input/entry.js';
import {
  aimAtField,
  describeField,
  pointOnTrack,
  readField,
  readFieldIfThere,
  setDirectly,
} from './recipes/input/fields.js';
import { playKeys } from './recipes/input/keys.js';
import {
  findOption,
  prepareList,
  radioInGroup,
  scrollList,
  selectNative,
  selectedNative,
} from './recipes/input/options.js';
import { paste, textOfHtml } from './recipes/input/paste.js';
import { selectText } from './recipes/input/replace.js';
import { findScroller, scrollState, scrollStep, scrollToText } from './recipes/input/scroll.js';
import { requireValidForm, submitter } from './recipes/input/submit.js';
import { aimSynthetic, clickSynthetic, highlight, playNativeDrag, playPointer } from './recipes/input/synthetic.js';
import { addEndStop, removeEndStop } from './recipes/input/tab-order.js';
import { callTool, listTools } from './recipes/input/webmcp.js';
import { blocker, inspect } from './recipes/seeing/inspect.js';
import { observe } from './recipes/seeing/observe.js';
import { countShown, frameInfo, links, read, textsShown } from './recipes/seeing/read.js';
import { isSwitchedOff } from './recipes/seeing/records/pager.js';
import { findLists, readRecords, restOfList, scrollRecords } from './recipes/seeing/records/reader.js';

/** @typedef {import('./element/locate.js').Handle} Handle */

/** @param {{afterInput: boolean, isNew?: boolean, field?: Handle, timersMs?: number}} request */
async function settleAndRead({ afterInput, isNew, field, timersMs }) {
  let quiet = await settle(afterInput);
  // A tray is often taken away by a timer that is as long as its way out.
  const hasSlid = afterInput && (await awaitTransitions(true));
  const longestMs = hasSlid ? ANSWER_TIMER_MS : timersMs;
  if ((longestMs && (await awaitTimers(longestMs))) || hasSlid) quiet = await settle(false);
  if (afterInput) cancelCaretScroll();
  if (isNew) reportStandingMessages();
  const pending = isTimerPending(ANSWER_TIMER_MS);
  return { quiet, pending, ...stopWatchingInput(), field: field && (await readFieldIfThere(field)) };
}

/** @type {Promise<unknown>} The latest wait for the page's answer to input. */
let answerAwaited = Promise.resolve();

/** @type {Record<string, (args: any) => unknown>} */
const FUNCTIONS = {
  ...{ adoptFrame, adoptListening, adoptRoots, gatherHosts, openClosedRoots },
  ...{ awaitGreeting, expectGreeting, greetParent, guessFrame, framesFlow },
  ...{ nextChange, nextFrame, quietMs, twoFrames, inputSoFar, stopWatchingInput },
  ...{ locate, lastingTargets, areOneElement },
  ...{ aim, aimAtPoint, bringIntoView, outOfFrame, frameBox, strayFrames, viewport },
  ...{ aimSynthetic, highlight, catchPopups, frameAt, intoFrame },
  ...{ aimKeys, describeField, focusField, focused, readField, submitter, textOfHtml },
  ...{ findOption, prepareList, scrollList, selectedNative, showsChoice },
  ...{ aimAtField, focusFor, requireValidForm, listGone, radioInGroup, pressedByKeys },
  ...{ leaveFocusedField, selectText, pointOnTrack, hasCalendarOpen, nextInCalendar },
  ...{ noteChoices, spotBeside, waysToClose, dropPoint, noteDrag, noteFileDrop, judgeDrag },
  ...{ entrust, keepSecret, boxesOfSecrets, surroundings },
  ...{ addEndStop, removeEndStop },
  ...{ findScroller, scrollState, scrollStep, scrollToText },
  ...{ blocker, countShown, frameInfo, inspect, links, read, listTools, textsShown },
  ...{ findLists, readRecords, restOfList, scrollRecords },
  ...{ showsAddress, baseAddress, readFetch, endFetch, media, storage, veilFrames, unveilFrames },
  ...{ adoptChooser, stagePart, unstage, uploadWay, useAgentsClipboard },
  ...{ environment, awaitCalm, stampTrace, vitals, visualOffset },
  isSwitchedOff: ({ handle }) => isSwitchedOff(resolve(handle)),
  checkFileInput: (target) => void checkFileInput(target),

  /** @param {{marked: Handle[], query?: import('./element/locate.js').Query, boxes?: import('./element/walk.js').Boxes, idsOnly?: boolean}} request */
  walk({ marked, query, boxes, idsOnly }) {
    if (pace.standsIn) askWhoListens();
    const hits = (query ? search(query) : []).filter(({ el }) => isPresented(el)).slice(0, 500);
    const [elements, ranks] = [hits.map(({ el }) => el), hits.map(({ rank }) => Math.floor(rank))];
    const walked = walk(query ? elements : marked.map(resolve), boxes, ranks);
    return idsOnly ? { ...walked, rows: [] } : walked;
  },
  walkIfQuick: (request) => (isQuickToWalk() ? FUNCTIONS.walk(request) : null),
  /** It is sent behind a wait, and walks as that ends. Null where the page has changed since the driver looked into it. */
  async walkAhead(request) {
    const changes = changeCount();
    await Promise.allSettled([answerAwaited]);
    return changeCount() === changes ? FUNCTIONS.walk(request) : null;
  },
  settle: (request) => (answerAwaited = settleAndRead(request)),
  leaveField: (field) => (answerAwaited = leaveField(field)),
  /** For input that has changed nothing so far. */
  async awaitLateAnswer() {
    const waits = await Promise.all([awaitTimers(ANSWER_TIMER_MS), awaitTransitions()]);
    return { waited: waits.includes(true), traces: traces() };
  },
  /** @param {{longestMs: number}} timers */
  awaitTimers: ({ longestMs }) => awaitTimers(longestMs),
  /** @param {{handles: Handle[]}} elements */
  stillThere: ({ handles }) => handles.map(({ id, epoch }) => epoch === EPOCH && recall(id).el !== null),
  /** @param {{handle: Handle}} target */
  box: ({ handle }) => boxOf(surfaceOf(resolve(handle))),
  /** Comes first, each time that a driver meets the document. @param {Partial<typeof pace>} terms */
  takeOver(terms) {
    Object.assign(pace, { standsIn: false, undrawn: false }, terms);
    takeOverIds();
    followFocus();
    if (!pace.standsIn) watchInteractions();
  },
  /** Stays the same only while it is that element, of that row, at that address, in this document.
   * @param {{handle: Handle}} target */
  identity({ handle }) {
    const [id] = walk([resolve(handle)]).ids;
    return JSON.stringify([EPOCH, id || handle.id, location.href, printOf(id)]);
  },
  historyKey: () => Reflect.get(window, 'navigation')?.currentEntry?.key,
  epoch: () => EPOCH,
  /** @param {number} steps */
  traverse: (steps) => history.go(steps),
  status: () => Reflect.get(performance.getEntriesByType('navigation')[0] ?? {}, 'responseStatus') || null,
  title: ownTitle,
  ...{ mark, hideMark, observe },
  isLoaded: () => document.readyState === 'complete',
  hasServiceWorker: () => Boolean(navigator.serviceWorker?.controller),
  isMac: () => navigator.platform.startsWith('Mac'),
};

/** Those that give the page input. Only the gate in `src/page/gate.rs` calls them.
 * @type {Record<string, (args: any) => unknown>} */
const INPUT = {
  ...{ insertText, playKeys, playPointer, clickSynthetic, postForm, paste },
  ...{ setDirectly, selectNative, callTool, beginFetch, deliverFiles, playNativeDrag },
};

const TOO_DEEP = 'The page nests its elements too deeply for this. Name a part of it with `selector`.';

/** Chromium and Firefox each have their own words for it. @param {unknown} error */
const isStackOverflow = (error) => /Maximum call stack|too much recursion/.test(String(error));

/** Gives the result as JSON; a refusal has `!` before it. With `includeHidden` in its arguments, the result is a page's
 * text, and has before it the number of characters that were left out. @param {string} name @param {any} args */
async function run(name, args) {
  const quotes = args?.includeHidden !== undefined;
  if (quotes) Object.assign(unseen, { isWanted: args.includeHidden, leftOut: new Map() });
  try {
    const json = JSON.stringify((await (FUNCTIONS[name] ?? INPUT[name])(args)) ?? null);
    if (!quotes) return json;
    const seen = args.format === 'raw' ? json : withoutInvisible(json);
    const chars = [...(unseen.leftOut?.values() ?? [])].reduce((sum, each) => sum + each, 0);
    return `${args.format === 'raw' ? 0 : chars} ${seen}`;
  } catch (error) {
    const refusal = isStackOverflow(error) ? new Refusal('too_large', TOO_DEEP) : error;
    if (!(refusal instanceof Refusal)) throw error;
    return `!${JSON.stringify({ code: refusal.code, message: refusal.message, details: refusal.details })}`;
  } finally {
    if (quotes) Object.assign(unseen, { isWanted: false, leftOut: null });
  }
}

Object.assign(globalThis, { abb: { run, gatheredHosts, rootsToAsk } });
