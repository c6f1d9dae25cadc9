// Keeps the frames that may not be seen out of a print or a picture.

import { allElements } from '../../base/dom.js';
import { frameKeyOf, linkedOwners } from '../../page/frames.js';
import { hideMark, showMarkAgain } from '../../page/marks.js';

/** @type {[Element, string | null][]} Each with its own style. */
let veiled = [];

/** @param {{granted: string[]}} keys */
export function veilFrames({ granted }) {
  unveilFrames();
  hideMark();
  const owners = new Set([...allElements().filter((el) => el.matches('iframe,frame,fencedframe')), ...linkedOwners()]);
  for (const el of owners) {
    if (granted.includes(frameKeyOf(el) ?? '') || !(el instanceof HTMLElement)) continue;
    veiled.push([el, el.getAttribute('style')]);
    el.style.setProperty('transition', 'none', 'important');
    el.style.setProperty('visibility', 'hidden', 'important');
  }
}

export function unveilFrames() {
  for (const [el, style] of veiled) {
    if (style === null) el.removeAttribute('style');
    else if (el instanceof HTMLElement) el.style.cssText = style;
  }
  veiled = [];
  showMarkAgain();
}
