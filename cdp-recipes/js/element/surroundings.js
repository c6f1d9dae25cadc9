// An element as the person is told of it when they are asked about what pressing it has set off.

import { boxOf, clip, closestOf, focusedElement, tidy } from '../base/dom.js';
import { describe } from '../base/names.js';
import { ownTitle } from '../page/marks.js';
import { textOf } from './content.js';
import { resolve } from './locate.js';

const HOLDERS = 'tr,[role=row],li,[role=listitem],article,dialog,[role=dialog],[role=alertdialog],form,fieldset';
const MAX_AROUND = 400;

/** Without a handle, the element that has the focus. @param {{handle?: import('./locate.js').Handle}} target */
export function surroundings({ handle }) {
  const el = handle ? resolve(handle) : (focusedElement() ?? document.documentElement);
  const own = tidy(el.textContent);
  /** @param {Element} outer */
  const saysMore = (outer) => tidy(outer.textContent).length > own.length;
  const holder = closestOf(el, (outer) => outer.matches(HOLDERS) && saysMore(outer)) ?? closestOf(el, saysMore);
  const around = holder ? clip(tidy(textOf(holder)), MAX_AROUND) : '';
  return { title: clip(ownTitle(), 300), element: describe(el), around, area: boxOf(el) };
}
