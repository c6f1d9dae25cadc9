// What input changed that a snapshot does not show, so that "no changes" is said only where nothing happened.

import { clip, isWithin, parentOf, tagOf } from '../base/dom.js';
import { unclobbered } from '../base/forms.js';

/** These follow the pointer and the focus, whatever comes of them. A field's `value` may be a secret. */
const FEEDBACK = /focus|hover|ripple|^data-(state|headlessui-state|highlighted)$|^(value|tabindex|aria-describedby)$/i;
const MAX_TRACES = 200;

/** @type {Element | null} */
let pressedElement = null;
/** @type {Map<Element, Map<string, string>>} Each attribute's value before the input. */
let formerValues = new Map();

/** @param {Element | null} el Null forgets the last one. */
export function tracePressOn(el) {
  [pressedElement, formerValues] = [el, new Map()];
}

/** @param {MutationRecord[]} records */
export function noteTraces(records) {
  for (const { target, attributeName, oldValue } of pressedElement ? records : []) {
    if (!attributeName || formerValues.size >= MAX_TRACES) continue;
    const el = /** @type {Element} */ (unclobbered(target));
    const values = formerValues.get(el) ?? new Map();
    if (!values.has(attributeName)) formerValues.set(el, values.set(attributeName, oldValue ?? ''));
  }
}

/** @param {string} name @param {string} before @param {string} now */
function describeChange(name, before, now) {
  if (name !== 'class') return before === now || FEEDBACK.test(name) ? [] : [`${name} is now "${clip(now, 60)}"`];
  const [had, has] = [before, now].map((list) => list.split(/\s+/).filter((each) => each && !FEEDBACK.test(each)));
  return [
    ...has.filter((each) => !had.includes(each)).map((each) => `gained the class "${clip(each, 40)}"`),
    ...had.filter((each) => !has.includes(each)).map((each) => `lost the class "${clip(each, 40)}"`),
  ];
}

/** How the look of the pressed element, of what is in it and of what holds it has changed. */
export function traces() {
  const pressed = pressedElement;
  if (!pressed) return [];
  const told = [...formerValues]
    .filter(
      ([el]) =>
        el.isConnected && (isWithin(el, pressed) || isWithin(pressed, el) || parentOf(el) === parentOf(pressed)),
    )
    .flatMap(([el, values]) => {
      const changes = [...values].flatMap(([name, before]) =>
        describeChange(name, before, el.getAttribute(name) ?? ''),
      );
      return changes.length ? `${tagOf(el)} ${changes.slice(0, 3).join(', ')}` : [];
    });
  return pressed instanceof HTMLCanvasElement
    ? [...told, 'only a screenshot shows what a canvas draws']
    : told.slice(0, 3);
}
