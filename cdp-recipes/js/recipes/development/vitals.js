// The Core Web Vitals of this document, from the browser's own performance entries, each with its cause.

import { tagOf } from '../../base/dom.js';
import { unclobbered } from '../../base/forms.js';
import { describe } from '../../base/names.js';

/** @typedef {PerformanceEntry & Record<string, any>} Entry TypeScript knows few of their kinds. */

/** The browser itself keeps only the interactions of over 100 ms. */
const MIN_INTERACTION_MS = 40;
const MAX_INTERACTIONS = 10;
const MAX_LONG_TASKS = 10;
const FIRST_LAYOUT_MS = 100;
/** Shifts count together until there is such a gap, or their window is full. */
const SHIFT_GAP_MS = 1000;
const SHIFT_WINDOW_MS = 5000;

/** @type {{entry: Entry, element?: string}[]} The longest event of each of the longest interactions. */
let interactions = [];
/** @type {PerformanceObserver | undefined} */
let interactionWatcher;
/** @type {{at: number, target: Node}[]} An entry loses a target that its handler has removed. */
let latestPresses = [];

/** @param {Node | null | undefined} node */
function nameInReport(node) {
  const el = unclobbered(node instanceof Element ? node : (node?.parentElement ?? null));
  return el instanceof Element ? tagOf(el) + (describe(el).match(/ ".*"$/s)?.[0] ?? '') : undefined;
}

/** @param {Entry[]} entries */
function noteInteractions(entries) {
  for (const entry of entries.filter(({ interactionId, entryType }) => interactionId || entryType === 'first-input')) {
    const known = interactions.find((each) => each.entry.interactionId === entry.interactionId);
    const work = (/** @type {Entry} */ each) => each.duration + (each.processingEnd - each.processingStart) / 1000;
    if (known && work(known.entry) >= work(entry)) continue;
    const element = nameInReport(entry.target ?? latestPresses.find(({ at }) => at <= entry.startTime + 1)?.target);
    interactions = [...interactions.filter((each) => each !== known), { entry, element }];
  }
  interactions = interactions
    .sort((one, other) => other.entry.duration - one.entry.duration)
    .slice(0, MAX_INTERACTIONS);
}

export function watchInteractions() {
  if (interactionWatcher) return;
  interactionWatcher = new PerformanceObserver((list) => noteInteractions(list.getEntries()));
  /** @param {Event} event */
  const notePress = ({ timeStamp, target }) => {
    if (target instanceof Node) latestPresses = [{ at: timeStamp, target }, ...latestPresses.slice(0, 4)];
  };
  for (const type of ['pointerdown', 'keydown']) addEventListener(type, notePress, { capture: true, passive: true });
  for (const type of ['event', 'first-input']) {
    const wanted = { type, buffered: true, durationThreshold: MIN_INTERACTION_MS };
    interactionWatcher.observe(wanted);
  }
}

/** @param {string} type @returns {Entry[]} */
function entriesOf(type) {
  const observer = new PerformanceObserver(() => {});
  observer.observe({ type, buffered: true });
  const entries = observer.takeRecords();
  observer.disconnect();
  return entries;
}

/** The one that took longest. @param {Entry[]} frames */
function slowestScript(frames) {
  const [script] = frames.flatMap(({ scripts }) => scripts).sort((one, other) => other.duration - one.duration);
  if (!script) return undefined;
  const { sourceURL: url, sourceCharPosition: offset, sourceFunctionName: name, invoker } = script;
  return { url, offset: offset < 0 ? null : offset, function: name, invoker };
}

/** @param {Entry} paint @param {number} firstByte */
function largestPaint({ startTime, element, url }, firstByte) {
  const file = entriesOf('resource').find(({ name }) => name === url);
  const asked = Math.max(firstByte, file ? file.requestStart || file.startTime : 0);
  const loaded = Math.min(startTime, Math.max(asked, file?.responseEnd ?? 0));
  const parts = {
    ttfb: firstByte,
    loadDelay: asked - firstByte,
    load: loaded - asked,
    renderDelay: startTime - loaded,
  };
  return { value: startTime, element: nameInReport(element), url: url || undefined, parts };
}

/** @param {Entry[]} shifts */
function worstShifts(shifts) {
  /** @type {Entry[][]} */
  const windows = [];
  for (const shift of shifts) {
    const open = windows.at(-1) ?? [];
    const after = (/** @type {number} */ at) => shift.startTime - (open.at(at)?.startTime ?? -Infinity);
    if (after(-1) < SHIFT_GAP_MS && after(0) < SHIFT_WINDOW_MS) open.push(shift);
    else windows.push([shift]);
  }
  const sum = (/** @type {Entry[]} */ together) => together.reduce((total, { value }) => total + value, 0);
  const [worst = []] = windows.sort((one, other) => sum(other) - sum(one));
  const [largest] = worst.toSorted((one, other) => other.value - one.value);
  /** @type {{node: Node | null} | undefined} */
  const source = largest?.sources.find((/** @type {{node: Node | null}} */ { node }) => node);
  return { value: sum(worst), element: nameInReport(source?.node), at: largest?.startTime };
}

/** The browser takes an emulated phone's first layout for input, and excuses the shifts that follow. @param {Entry} paint */
function layoutShift(paint) {
  const shifts = entriesOf('layout-shift');
  const untouchedUntil = Math.min(
    paint.startTime + FIRST_LAYOUT_MS,
    entriesOf('first-input')[0]?.startTime ?? Infinity,
  );
  const { value } = worstShifts(shifts.filter(({ hadRecentInput }) => !hadRecentInput));
  const worst = worstShifts(shifts.filter((each) => !each.hadRecentInput || each.lastInputTime < untouchedUntil));
  return { ...worst, value, onDevice: worst.value > value ? worst.value : undefined };
}

/** The longest, less one for each fifty interactions. @param {Entry[]} frames */
function slowestInteraction(frames) {
  noteInteractions(interactionWatcher?.takeRecords() ?? []);
  const outliers = Math.floor((Reflect.get(performance, 'interactionCount') ?? 0) / 50);
  const slowest = interactions[Math.min(outliers, interactions.length - 1)];
  if (!slowest) return null;
  const { name, startTime, duration, processingStart, processingEnd } = slowest.entry;
  const parts = {
    inputDelay: processingStart - startTime,
    processing: processingEnd - processingStart,
    presentation: Math.max(0, startTime + duration - processingEnd),
  };
  const during = frames.filter((each) => each.startTime < processingEnd && each.startTime + each.duration > startTime);
  return {
    value: duration,
    element: slowest.element,
    event: name,
    at: startTime,
    parts,
    script: slowestScript(during),
  };
}

/** @param {Entry} load */
function firstByte({ name, responseStart, domainLookupStart, connectStart, connectEnd }) {
  const parts = {
    redirects: domainLookupStart,
    dns: connectStart - domainLookupStart,
    connection: connectEnd - connectStart,
    server: responseStart - connectEnd,
  };
  return { value: responseStart, url: name, parts };
}

/** The file that held it up longest, else the document. @param {Entry} paint */
function firstPaint({ startTime }) {
  const blocking = entriesOf('resource').filter(({ renderBlockingStatus }) => renderBlockingStatus === 'blocking');
  const [last] = blocking.filter((file) => file.responseEnd <= startTime).sort((a, b) => b.responseEnd - a.responseEnd);
  return { value: startTime, url: last?.name ?? location.href };
}

/** Until nothing has loaded, moved or blocked for a while. False if that did not come in time.
 * @param {{quietMs: number, longestMs: number}} wait */
export async function awaitCalm({ quietMs, longestMs }) {
  const began = performance.now();
  let last = began;
  const observer = new PerformanceObserver(() => (last = performance.now()));
  observer.observe({ entryTypes: ['resource', 'largest-contentful-paint', 'layout-shift', 'long-animation-frame'] });
  const isLoading = () => [...document.images].some((image) => !image.complete && image.loading !== 'lazy');
  const isCalm = () => performance.now() - last >= quietMs && document.readyState === 'complete' && !isLoading();
  while (!isCalm() && performance.now() - began < longestMs) await new Promise((resolve) => setTimeout(resolve, 50));
  observer.disconnect();
  return isCalm();
}

export function vitals() {
  const [[load], frames] = [entriesOf('navigation'), entriesOf('long-animation-frame')];
  // What is painted after the tab was hidden waited for it to be shown, and tells nothing of the page.
  const hiddenAt = entriesOf('visibility-state').find(({ name }) => name === 'hidden')?.startTime ?? Infinity;
  const inSight = (/** @type {string} */ type) => entriesOf(type).filter(({ startTime }) => startTime < hiddenAt);
  const first = inSight('paint').find(({ name }) => name === 'first-contentful-paint');
  const largest = inSight('largest-contentful-paint').at(-1);
  const longest = frames.filter(({ blockingDuration }) => blockingDuration > 0).sort((a, b) => b.duration - a.duration);
  return {
    lcp: largest ? largestPaint(largest, load?.responseStart ?? 0) : null,
    cls: first ? layoutShift(first) : null,
    inp: slowestInteraction(frames),
    fcp: first ? firstPaint(first) : null,
    ttfb: load?.responseStart ? firstByte(load) : null,
    longTasks: longest
      .slice(0, MAX_LONG_TASKS)
      .map((frame) => ({ at: frame.startTime, ms: frame.duration, script: slowestScript([frame]) })),
    loadedHidden: !first && hiddenAt < Infinity,
  };
}

/** Puts the frame's name into a trace, however idle the page is. */
export const stampTrace = () => console.timeStamp('abb');
