// Decides whether an element can take input now, and where.

import {
  Refusal,
  boxOf,
  clip,
  closestOf,
  elementAt,
  isShown,
  isWithin,
  labelsOf,
  parentOf,
  styleOf,
  tidy,
} from '../base/dom.js';
import { describe, nameOf } from '../base/names.js';
import { actsAsButton, controlAround, isDisabled, roleOf } from '../base/roles.js';
import { imageOf, outlinePoints } from '../base/shapes.js';
import { stopWatchingInput, watchInput } from '../page/arrival.js';
import { frameHeldBy, frameOwner, frameTransform, onScreen } from '../page/frames.js';
import { nextFrame } from '../page/pace.js';
import { MOVING_PROPERTY, noteBox } from '../page/positions.js';
import { hintFor, needsHint } from './hints.js';
import { dropDownOf, resolve } from './locate.js';
import { handleOf } from '../page/identity.js';

/** @typedef {import('../page/frames.js').Point} Point @typedef {import('./locate.js').Handle} Handle */

/** Shares of a box's width and height, the middle first. */
const SPOTS = [
  [0.5, 0.5],
  [0.25, 0.5],
  [0.75, 0.5],
  [0.5, 0.2],
  [0.5, 0.8],
  [0.08, 0.5],
  [0.92, 0.5],
  [0.1, 0.1],
  [0.9, 0.9],
];
/** For a shape that fills little of its box. */
const GRID = [...Array(49).keys()].map((at) => [((at % 7) + 0.5) / 7, (Math.floor(at / 7) + 0.5) / 7]);
/** A sticky header, footer or column may cover one position, and not the next.
 * @type {[block: ScrollLogicalPosition, inline: ScrollLogicalPosition][]} */
const POSITIONS = [
  ['center', 'center'],
  ['center', 'end'],
  ['end', 'center'],
  ['end', 'end'],
  ['start', 'start'],
  ['center', 'start'],
  ['center', 'center'],
];

/** @param {Element} el */
function isAnimated(el) {
  return el.getAnimations().some(({ playState, effect }) => {
    if (playState !== 'running' || !(effect instanceof KeyframeEffect) || effect.pseudoElement) return false;
    const ends = effect.getComputedTiming().endTime !== Infinity;
    return ends && effect.getKeyframes().some((frame) => Object.keys(frame).some((key) => MOVING_PROPERTY.test(key)));
  });
}

/** Gives whether it had to wait. @param {Element} el */
async function requireStill(el) {
  const seen = noteBox(el, boxOf(el));
  // A script that moves things by a timer may skip frames.
  const scripted = closestOf(el, (each) =>
    /\b(left|top|right|bottom|transform|translate)\b/.test(each.getAttribute('style') ?? ''),
  );
  const restMs = seen.moved || scripted ? 70 : 0;
  let still = !closestOf(el, isAnimated);
  const waits = performance.now() - seen.since <= Math.max(restMs, 34);
  for (let proven = !waits; still && !proven;) {
    await nextFrame();
    still = noteBox(el, boxOf(el)) === seen;
    proven = performance.now() - seen.since >= restMs;
  }
  if (!still) throw new Refusal('element_not_still', `${describe(el)} is still moving.`);
  return waits;
}

/** What a person would point at to work this element: itself, its label, or the editor around its hidden field.
 * @param {Element} el */
export function surfaceOf(el) {
  const box = el.getBoundingClientRect();
  const isField = el.matches('input,textarea,select') || roleOf(el) === 'textbox';
  if (!isField) return el;
  const offPage = box.right + scrollX < 0 || box.bottom + scrollY < -1000;
  const { clip: cutTo, clipPath } = styleOf(el);
  const parent = parentOf(el);
  const tucked =
    /^rect\([01]px, [01]px/.test(cutTo) ||
    /^inset\((50|100)%/.test(clipPath) ||
    box.width < 6 ||
    box.height < 6 ||
    offPage ||
    !isShown(el) ||
    (parent?.clientHeight === 0 && styleOf(parent).overflow === 'hidden');
  if (!tucked && !(el.localName === 'textarea' && styleOf(el).opacity === '0')) return el;
  const label = el.matches('[type=checkbox],[type=radio],[type=file]') && labelsOf(el).find(isShown);
  if (label || !el.checkVisibility({ visibilityProperty: true })) return label || el;
  const around = closestOf(parent, (each) => each.clientWidth >= 12 && each.clientHeight >= 12);
  return around && around !== document.body && around !== document.documentElement ? around : el;
}

/** @param {Element} el @param {Element} surface @param {Element | null} hit */
function reaches(el, surface, hit) {
  if (!hit) return false;
  if (isWithin(hit, surface) || labelsOf(el).some((label) => isWithin(hit, label) && !controlAround(hit))) return true;
  // A control's parts often leave the pointer to the control.
  const control = controlAround(parentOf(el));
  if (control && styleOf(el).pointerEvents === 'none') return isWithin(hit, control);
  // A see-through input and its drawn stand-in share a small wrapper.
  const wrapper = el.matches('input') && styleOf(el).opacity === '0' ? parentOf(el) : null;
  return wrapper !== null && wrapper.childElementCount <= 4 && wrapper !== document.body && isWithin(hit, wrapper);
}

/** The parts of an element that are on the screen. @param {Element} el */
function visibleParts(el) {
  const { left, top, right, bottom } = DOMRect.fromRect(onScreen());
  const boxes = [...el.getClientRects(), boxOf(el)].slice(0, 6).map((box) => {
    const [x, y] = [Math.max(box.left, left), Math.max(box.top, top)];
    return { x, y, width: Math.min(box.right, right) - x, height: Math.min(box.bottom, bottom) - y };
  });
  return boxes.filter(({ width, height }) => width >= 1 && height >= 1);
}

/** @param {Element} surface */
function* pointsOn(surface) {
  const isShape = surface instanceof SVGElement || surface instanceof HTMLAreaElement;
  for (const box of visibleParts(surface)) {
    for (const [across, down] of SPOTS) {
      yield { x: box.x + box.width * across, y: box.y + box.height * down };
      if (isShape && across === 0.5 && down === 0.5) yield* outlinePoints(surface);
    }
    for (const [across, down] of isShape ? GRID : [])
      yield { x: box.x + box.width * across, y: box.y + box.height * down };
  }
}

/** A point that hits the element, best one that hits no other control inside it.
 * @param {Element} el @param {Element} surface */
function findSpot(el, surface) {
  let fallback = null;
  for (const point of pointsOn(surface)) {
    const hit = elementAt(point.x, point.y);
    if (!hit || !reaches(el, surface, hit)) continue;
    const inner = controlAround(hit);
    if (!inner || inner === el || !isWithin(inner, surface) || inner.getRootNode() !== el.getRootNode())
      return { point, hit };
    fallback ??= { point, hit };
  }
  return fallback;
}

/** @param {Element} el @param {Element | null} hit */
function covered(el, hit) {
  if (!hit) return new Refusal('element_not_visible', `${describe(el)} cannot be scrolled into view.`);
  if (el.closest('[inert]') && !document.querySelector(':modal')) {
    return new Refusal('element_disabled', `${describe(el)} is in a part of the page that takes no input now.`);
  }
  if (isWithin(el, hit) && !document.querySelector(':modal')) {
    return new Refusal('element_not_visible', `${describe(el)} is cut off, or takes no pointer input.`);
  }
  /** @param {Element} each */
  const floats = (each) => !isWithin(el, each) && /fixed|sticky|absolute/.test(styleOf(each).position);
  const cover = describe(closestOf(hit, floats) ?? document.querySelector(':modal') ?? hit);
  return new Refusal('element_covered', `${describe(el)} is covered by ${cover}.`, { cover });
}

/** What a press on this element works, for the guard and for the reply. @param {Element} hit */
export function pressable(hit) {
  const labelled = closestOf(hit, (each) => each instanceof HTMLLabelElement);
  const el = controlAround(hit) ?? (labelled instanceof HTMLLabelElement ? labelled.control : null) ?? hit;
  const role = roleOf(el);
  const href = el instanceof HTMLAnchorElement && el.hasAttribute('href') ? el.href : undefined;
  const name = nameOf(el, role, !/box$/.test(role));
  const isButtonLike = actsAsButton(el, role, name);
  const value = el instanceof HTMLInputElement && role === 'button' ? el.value : '';
  const text = isButtonLike && el instanceof HTMLElement ? clip(tidy(el.innerText), 300) : '';
  const labels = [name, text, value, el.getAttribute('aria-label') ?? ''];
  return {
    handle: handleOf(el),
    tag: el.localName,
    text: clip(text || name || hintFor(el), 80),
    href,
    isLink: role === 'link' && !isButtonLike,
    isButtonLike,
    labels,
    hints: isButtonLike ? [el.getAttribute('title') ?? '', needsHint(el, role, name) ? hintFor(el) : ''] : [],
  };
}

/** @param {Element} el */
export function requireEnabled(el) {
  const control = controlAround(el) ?? (el instanceof HTMLLabelElement && el.control) ?? el;
  const host = el.localName.includes('-') && el.hasAttribute('disabled');
  if (host || isDisabled(control || el)) throw new Refusal('element_disabled', `${describe(el)} is disabled.`);
}

/** @param {Element} el */
function scrollToward(el, [block, inline] = POSITIONS[0]) {
  const image = el instanceof HTMLAreaElement && imageOf(el);
  const boxed = image || (closestOf(el, (each) => each.getClientRects().length > 0) ?? el);
  boxed.scrollIntoView({ block, inline, behavior: 'instant' });
}

/** @param {{handle: Handle}} target */
export const bringIntoView = ({ handle }) => scrollToward(surfaceOf(resolve(handle)));

/** @param {{handle: Handle, still: boolean, enabled: boolean, keepOpener: boolean}} request */
export async function aim({ handle, still, enabled, keepOpener }) {
  const el = resolve(handle);
  const surface = surfaceOf(el);
  if (enabled) requireEnabled(el);
  const list = dropDownOf(el);
  if (list) {
    const details = { list: handleOf(list), option: /** @type {HTMLOptionElement} */ (el).label };
    throw new Refusal('not_editable', `${describe(el)} is in a list that only the browser draws.`, details);
  }
  if (!isShown(surface)) throw new Refusal('element_not_visible', `${describe(el)} is not visible.`);
  let spot = findSpot(el, surface);
  for (const position of POSITIONS) {
    if (spot) break;
    scrollToward(surface, position);
    spot = findSpot(el, surface);
  }
  if (still && (await requireStill(surface))) spot = findSpot(el, surface);
  if (resolve(handle) !== el) throw new Refusal('element_not_still', `${describe(el)} is being redrawn.`);
  if (!spot) {
    const [box] = visibleParts(surface);
    throw covered(el, box ? elementAt(box.x + box.width / 2, box.y + box.height / 2) : null);
  }
  if (enabled) requireEnabled(controlAround(spot.hit) ?? el);
  const control = controlAround(spot.hit);
  /** Hovering may bring up another control under the pointer. @param {Element | null} hit */
  const accepts = (hit) => reaches(el, surface, hit) && [control, el, null].includes(controlAround(hit));
  watchInput({ accepts, keepOpener });
  // No pointer follows, so none of the person's is held back.
  if (!still) stopWatchingInput();
  return { point: spot.point, handle: handleOf(el), target: pressable(spot.hit), frame: frameHeldBy(spot.hit) };
}

/** @param {{point: Point, keepOpener: boolean}} request */
export function aimAtPoint({ point, keepOpener }) {
  const hit = elementAt(point.x, point.y);
  if (!hit) {
    throw new Refusal(
      'invalid_request',
      `The point ${point.x},${point.y} lies outside the page, which is ${innerWidth} by ${innerHeight}.`,
    );
  }
  const frame = frameHeldBy(hit);
  if (!frame) requireEnabled(hit);
  const control = controlAround(hit);
  watchInput({ accepts: (now) => controlAround(now) === control, keepOpener });
  return { point, handle: handleOf(hit), target: pressable(hit), frame };
}

/** Takes a point of a child frame into this one, if the child is really hit there.
 * @param {{key: string, point: Point, still: boolean}} request */
export async function outOfFrame({ key, point, still }) {
  const owner = frameOwner(key);
  if (!isShown(owner)) throw new Refusal('element_not_visible', 'The frame that holds the element is not visible.');
  if (still) await requireStill(owner);
  const { x, y } = frameTransform(owner).transformPoint(point);
  const { left, top, right, bottom } = DOMRect.fromRect(onScreen());
  const hit = x >= left && x < right && y >= top && y < bottom ? elementAt(x, y) : null;
  if (hit !== owner) throw covered(owner, hit);
  return { x, y };
}
