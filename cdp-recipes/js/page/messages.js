// What the page tells a person in answer to input: alerts, status lines, toasts, and fields that it finds wrong.
// Each is reported as it appears, since it may be gone by the time of the reply, and so may the page.

import {
  allElements,
  boxOf,
  clip,
  closestOf,
  focusedElement,
  isShown,
  parentOf,
  referenced,
  styleOf,
  tidy,
} from '../base/dom.js';
import { mainWorld, report } from '../base/driver.js';
import { unclobbered } from '../base/forms.js';
import { describe } from '../base/names.js';
import { isSecret } from '../base/secrets.js';
import { handleOf } from './identity.js';
import { nextTask } from './pace.js';

const LIVE = '[role=alert],[role=status],[aria-live=assertive],[aria-live=polite],output';
/** Many pages state no role, and say it only in a class. */
const NOTICE_CLASS =
  /(^|[\s_-])(toast|snackbar|notification|flash|alert|messagelist|error(s|note|list)?|invalid-feedback)($|[\s_-])/i;
const NOTICE_LIKE = ['toast', 'snackbar', 'notification', 'flash', 'alert', 'messagelist', 'error', 'invalid']
  .map((word) => `[class*=${word} i]`)
  .join();
const CANDIDATES = `${LIVE},${NOTICE_LIKE},[aria-invalid=true]`;
const MAX_MESSAGE = 300;
/** A line that changes more often than this is a clock or a counter. */
const MAX_TELLINGS = 3;
const MAX_NODES_A_BATCH = 300;

/** @type {WeakMap<Element, string>} What each said when it was last seen. */
const lastSaid = new WeakMap();
/** @type {WeakMap<Element, number>} */
let tellings = new WeakMap();
/** @type {WeakMap<Element, string>} What has come to float over the page. If it goes again, it was a toast. */
let floating = new WeakMap();
let isDragging = false;

/** @param {Element} el */
const shownText = (el) => tidy(el instanceof HTMLElement ? el.innerText : el.textContent);

/** @param {Element} el @param {string} kind @param {string} text */
function tellMessage(el, kind, text) {
  const times = (tellings.get(el) ?? 0) + 1;
  tellings.set(el, times);
  if (times <= MAX_TELLINGS) report({ message: { kind, text: clip(text, MAX_MESSAGE), handle: handleOf(el) } });
}

/** @param {Element} field */
function complaintAbout(field) {
  const reasons = ['aria-errormessage', 'aria-describedby'].flatMap((name) => referenced(field, name)).filter(isShown);
  const own = isSecret(field) ? '' : /** @type {HTMLInputElement} */ (field).validationMessage;
  const stated = reasons.filter((el) => /error|invalid/i.test(`${el.getAttribute('id')} ${el.getAttribute('class')}`));
  return [describe(field), own || (stated.length ? stated : reasons).map(shownText).join(' ')]
    .filter(Boolean)
    .join(': ');
}

/** @param {Element} el */
function isNotice(el) {
  if (el.matches(LIVE)) return !el.closest('a') && !el.querySelector('select,table');
  // The same words also mark a wrong field's whole row, and the button that lists notifications.
  const isMarked = NOTICE_CLASS.test(el.getAttribute('class') ?? '') && !el.closest('a,button,[contenteditable],pre');
  return isMarked && !el.matches('input,select,textarea,label') && !el.querySelector('input,select,textarea');
}

/** @param {Element} el */
function messageOf(el) {
  const { width, height, right } = boxOf(el);
  // What is there for screen readers alone describes every move.
  if (!isShown(el) || width <= 2 || height <= 2 || right < -innerWidth || /^rect\([01]px/.test(styleOf(el).clip))
    return null;
  if (el.matches('[aria-invalid=true]')) return { kind: 'invalid', text: complaintAbout(el) };
  if (
    !isNotice(el) ||
    allElements(el).some((inner) => inner.matches(CANDIDATES) && isNotice(inner) && shownText(inner))
  ) {
    return null;
  }
  const text = shownText(el);
  const isAlert =
    el.closest('[role=alert],[aria-live=assertive]') ||
    /error|danger|invalid/i.test(`${el.className} ${parentOf(el)?.className}`);
  const isPartOfThePage = text.length > MAX_MESSAGE && !el.matches('[role=alert]');
  return isPartOfThePage ? null : { kind: isAlert ? 'alert' : 'status', text };
}

/** @param {Element} el */
function lookAtMessage(el) {
  const message = messageOf(el);
  if (message?.text && message.text !== lastSaid.get(el)) tellMessage(el, message.kind, message.text);
  lastSaid.set(el, message?.text ?? '');
}

/** @param {Element} root */
const candidatesUnder = (root) => [...(root.shadowRoot ?? root).querySelectorAll(CANDIDATES)].map(unclobbered);

/** @param {MutationRecord[]} records */
export function noteMessages(records) {
  /** @type {Set<Element | null>} */
  const candidates = new Set();
  let budget = MAX_NODES_A_BATCH;
  for (const { target, type, addedNodes, removedNodes, attributeName } of records) {
    const el = unclobbered(target instanceof Element ? target : target.parentElement);
    if (!el || budget-- < 0) continue;
    if (type === 'attributes') {
      // A field is often wrong until its last character.
      if (attributeName === 'aria-invalid' && lastSaid.get(el) && !el.matches('[aria-invalid=true]')) {
        report({ withdrawn: clip(lastSaid.get(el) ?? '', MAX_MESSAGE) });
        lastSaid.delete(el);
      }
      if (
        /^(class|style|hidden|open|role|aria-(hidden|invalid))$/.test(attributeName ?? '') &&
        el.matches(CANDIDATES)
      ) {
        // A field's class shows the complaint that stands beside it.
        const scope = (el.matches('input,select,textarea') && parentOf(el)) || el;
        for (const each of [el, ...(scope.childElementCount <= 10 ? candidatesUnder(scope) : [])]) candidates.add(each);
      }
      continue;
    }
    const around = closestOf(el, (each) => each.matches(CANDIDATES) && isNotice(each));
    // The same words, written anew, are said anew.
    if (around && addedNodes.length && !tellings.has(around)) lastSaid.delete(around);
    candidates.add(around);
    for (const added of [...addedNodes].filter((node) => node instanceof Element).map(unclobbered)) {
      if (budget-- < 0) break;
      if (added.matches(CANDIDATES)) candidates.add(added);
      for (const inner of candidatesUnder(added)) candidates.add(inner);
      const isFew = records.length + addedNodes.length <= 20 && !isDragging;
      if (isFew && [added, el].some((each) => styleOf(each).position === 'fixed'))
        floating.set(added, shownText(added));
    }
    for (const removed of [...removedNodes].filter((node) => node instanceof Element).map(unclobbered)) {
      const text = floating.get(removed);
      const wasToast = text && text.length <= MAX_MESSAGE && !removed.querySelector('input,li,[role]');
      if (wasToast && !tellings.has(removed)) tellMessage(removed, 'status', text);
    }
  }
  for (const el of candidates) if (el?.isConnected) lookAtMessage(el);
}

/** @type {Element[]} */
const invalidFields = [];

/** The browser's own bubble is in no snapshot. A script that only checks raises this event too, but moves no focus.
 * @param {Event} event */
async function onInvalid({ target }) {
  if (!(target instanceof Element) || invalidFields.push(target) > 1) return;
  await nextTask();
  const fields = invalidFields.splice(0);
  if (fields.some((field) => field === focusedElement() && field.matches(':invalid'))) {
    for (const field of fields) tellMessage(field, 'invalid', complaintAbout(field));
  }
}

/** What follows a dragged thing floats too. @param {Event} event */
const onPointerMove = (event) => void (isDragging = Reflect.get(event, 'buttons') > 0);

export function watchMessages() {
  [tellings, floating] = [new WeakMap(), new WeakMap()];
  addEventListener('invalid', onInvalid, true);
  addEventListener('pointermove', onPointerMove, true);
}

/** For a document that has just loaded: all that it says is new. */
export function reportStandingMessages() {
  if (document.body) candidatesUnder(document.body).slice(0, MAX_NODES_A_BATCH).forEach(lookAtMessage);
  if (mainWorld.ask('abb:has-printed')) report('print');
}
