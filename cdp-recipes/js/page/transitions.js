// Waits for what slides or fades, since a page often goes on only when that ends.

import { tidy } from '../base/dom.js';
import { unclobbered } from '../base/forms.js';
import { nextFrame } from './pace.js';
import { MOVING_PROPERTY } from './positions.js';

/** One that lasts longer is decoration. */
const MAX_TRANSITION_MS = 600;
/** A script that animates writes an element's style at least this often. */
const SCRIPT_STEP_MS = 50;

/** @type {WeakMap<Node, {first: number, last: number, steps: number}>} */
const restyled = new WeakMap();
let scriptedUntil = 0;

/** A tray, a dialog or its backdrop, as against a switch or a ripple. @param {Element} el */
const isPanel = (el) =>
  tidy(el.textContent) !== '' || (el.clientWidth >= innerWidth / 2 && el.clientHeight >= innerHeight / 2);

/** @param {MutationRecord[]} records */
export function noteRestyling(records) {
  const now = performance.now();
  for (const target of new Set(
    records
      .filter(({ attributeName }) => attributeName === 'style')
      .slice(0, 20)
      .map(({ target }) => target),
  )) {
    const known = restyled.get(target);
    const run = known && now - known.last < 10 * SCRIPT_STEP_MS ? known : { first: now, last: now, steps: 0 };
    run.steps = now - run.last < SCRIPT_STEP_MS ? run.steps + 1 : 1;
    restyled.set(target, Object.assign(run, { last: now }));
    const isAnimation = run.steps >= 3 && now - run.first < MAX_TRANSITION_MS;
    if (isAnimation && isPanel(/** @type {Element} */ (unclobbered(target)))) scriptedUntil = now + SCRIPT_STEP_MS;
  }
}

/** @param {Animation} animation */
function movesAPanel({ effect }) {
  if (!(effect instanceof KeyframeEffect) || !effect.target || effect.pseudoElement) return false;
  const moves = effect
    .getKeyframes()
    .some((frame) => Object.keys(frame).some((key) => key === 'opacity' || MOVING_PROPERTY.test(key)));
  const el = unclobbered(effect.target);
  return moves && el.clientWidth >= 100 && isPanel(el);
}

/** Gives whether there were any. @param {boolean} [panelsOnly] */
export async function awaitTransitions(panelsOnly = false) {
  /** @param {Animation} animation */
  const isEnding = (animation) =>
    animation.playState === 'running' &&
    Number(animation.effect?.getComputedTiming().endTime) <= MAX_TRANSITION_MS &&
    (!panelsOnly || movesAPanel(animation));
  const goesOn = () => performance.now() < scriptedUntil || document.getAnimations().some(isEnding);
  const [limit, waits] = [performance.now() + MAX_TRANSITION_MS, goesOn()];
  while (waits && goesOn() && performance.now() < limit) await nextFrame();
  return waits;
}
