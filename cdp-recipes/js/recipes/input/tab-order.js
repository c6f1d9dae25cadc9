// Where Tab goes. Past a page's last stop, Firefox would give the keyboard to its toolbar and so take it from the
// person's tab. A stop of our own lies there for the time of the key, and sends the focus round to the other end.

import { allElements, focusedElement, isShown } from '../../base/dom.js';
import { pace } from '../../base/driver.js';
import { giveFocus } from '../../page/focus.js';
import { unobserved } from '../../page/settle.js';
import { takesText } from './edit.js';

/** For a call that ends before it has taken the stop away. */
const LONGEST_STAY_MS = 5000;

/** @type {HTMLElement | null} */
let endStop = null;

const reachable = () => allElements().findLast((el) => el.matches('dialog:modal')) ?? document.documentElement;

/** @param {Element} el @param {number} by */
export function moveFocus(el, by) {
  const stops = allElements(reachable()).filter(
    (each) =>
      each === el || (each instanceof HTMLElement && each.tabIndex >= 0 && !each.matches(':disabled') && isShown(each)),
  );
  const next = stops.at((stops.indexOf(el) + by) % stops.length) ?? null;
  giveFocus(next);
  if (next instanceof HTMLInputElement && takesText(next)) next.select();
}

/** @param {{backwards: boolean}} way */
export function addEndStop({ backwards }) {
  if (!pace.standsIn) return;
  const stop = Object.assign(document.createElement('span'), { tabIndex: backwards ? 1 : 0 });
  stop.style.position = 'fixed';
  unobserved(() => reachable()[backwards ? 'prepend' : 'append'](stop));
  setTimeout(() => unobserved(() => stop.remove()), LONGEST_STAY_MS);
  endStop = stop;
}

/** @param {{backwards: boolean}} way */
export function removeEndStop({ backwards }) {
  if (endStop && focusedElement() === endStop) moveFocus(endStop, backwards ? -1 : 1);
  unobserved(() => endStop?.remove());
  endStop = null;
}
