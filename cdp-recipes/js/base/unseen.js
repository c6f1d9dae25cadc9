// Text that is laid out, and that no person could see. A page can use it to talk to an agent behind their back.
//
// Most text is plainly seen, so each test is a cheap one, and only what fails it gets a closer look.

import { colourOf, contrastOf, laidOver } from './colours.js';
import { allElements, closestOf, eachChild, parentOf, styleOf, tidy } from './dom.js';
import { nativeNode } from './forms.js';

/**
 * @typedef {object} Place What an element and those around it do to the text in it.
 * @property {number} opacity
 * @property {import('./colours.js').Colour | null} background Null where it is not known.
 * @property {Element} [clipped] The outermost that shows nothing of its content.
 * @property {Element} [slit] The nearest that shows a line or two, and cannot be scrolled by a person.
 * @property {Element} [placed] The nearest that is taken out of the flow.
 * @property {boolean} isFixed
 * @property {boolean} inScroller
 * @property {number} left How far scrolling back would move it.
 * @property {number} up
 */

const MIN_TEXT_PX = 4;
const MIN_CONTRAST = 16;
const MIN_OPACITY = 0.07;
const FAR_PX = 3000;
const MAX_SLIT_PX = 48;
/** A label for screen readers is at most this long: in a control or a heading, and by itself. */
const MAX_LABEL = 100;
const MAX_LONE_LABEL = 60;
const CONTROLS = 'a[href],button,label,summary,[role=button],[role=link],[role=tab],[role^=menuitem],[role=option]';
const LABELLED = `${CONTROLS},legend,caption,th,h1,h2,h3,h4,h5,h6,[role=heading]`;
/** Tag characters that spell no flag, and runs of what has no width. One joiner or selector belongs to its neighbours. */
const INVISIBLE =
  /(\u{1f3f4}[\u{e0061}-\u{e007a}\u{e0030}-\u{e0039}]{4,6}\u{e007f})|[\u{e0000}-\u{e007f}]+|\p{Default_Ignorable_Code_Point}{3,}|[\u2061-\u2064\u202d\u202e]+/gu;
const MAY_BE_INVISIBLE = /\p{Default_Ignorable_Code_Point}/u;

/** Whether unseen text is wanted, and how many characters have been left out of each element. */
export const unseen = { isWanted: false, leftOut: /** @type {Map<unknown, number> | null} */ (null) };

/** @typedef {{places: Map<Element, Place>, verdicts: Map<Element, number>, painted?: Element[]}} Look */
/** @type {Look | null} */
let lookedAt = null;
/** @type {Range | undefined} */
let textRange;

/** What has been worked out holds until the page's own scripts can run again. @returns {Look} */
function currentLook() {
  if (!lookedAt) queueMicrotask(() => (lookedAt = null));
  return (lookedAt ??= { places: new Map(), verdicts: new Map() });
}

/** @returns {Place} */
function placeOfPage() {
  const isDark = contrastOf(colourOf(styleOf(document.body ?? document.documentElement).color), [0, 0, 0, 1]) > 160;
  const page = document.scrollingElement ?? document.documentElement;
  const left = styleOf(page).direction === 'rtl' ? page.scrollWidth : scrollX;
  return {
    opacity: 1,
    background: isDark ? null : [255, 255, 255, 1],
    isFixed: false,
    inScroller: false,
    left,
    up: scrollY,
  };
}

/** @param {Element} el @param {CSSStyleDeclaration} style */
function fadesIn(el, style) {
  const isEased = /opacity|all/.test(style.transitionProperty) && /[1-9]/.test(style.transitionDuration);
  const awaitsScroll = style.transform !== 'none' && el.getBoundingClientRect().top > innerHeight;
  return isEased || awaitsScroll || el.getAnimations().some(({ playState }) => playState !== 'finished');
}

/** @param {Element} el @param {CSSStyleDeclaration} style @param {boolean} isPlaced */
function isClippedAway(el, style, isPlaced) {
  const { clipPath } = style;
  const [top, right, bottom, left] = (isPlaced && style.clip.match(/-?[\d.]+/g)?.map(Number)) || [];
  if (right - left <= 1 || bottom - top <= 1) return true;
  if (clipPath === 'none') return false;
  const corners = /^polygon\((.*)\)/.exec(clipPath)?.[1].split(', ');
  const isEmpty = corners
    ? [0, 1].some((axis) => new Set(corners.map((corner) => parseFloat(corner.split(' ')[axis]))).size === 1)
    : /^(inset\((([5-9]\d|100)%\)|.*100%)|(circle|ellipse)\(0(px|%))/.test(clipPath);
  return isEmpty && !/clip|all/.test(/[1-9]/.test(style.transitionDuration) ? style.transitionProperty : '');
}

/** @param {Element} el @param {CSSStyleDeclaration} style @param {Place} place */
function noteOverflow(el, style, place) {
  if (el === document.body || el === document.documentElement || /^(inline|contents)$/.test(style.display)) return;
  const { width, height } = el.getBoundingClientRect();
  if ((width <= 1 && style.overflowX !== 'visible') || (height <= 1 && style.overflowY !== 'visible'))
    place.clipped ??= el;
  const isSlit = /hidden|clip/.test(style.overflowY) && height < MAX_SLIT_PX && style.webkitLineClamp === 'none';
  place.slit = isSlit ? el : undefined;
  place.inScroller ||= /auto|scroll/.test(style.overflow);
  place.left += style.direction === 'rtl' || style.flexDirection === 'row-reverse' ? el.scrollWidth : el.scrollLeft;
  place.up += style.flexDirection === 'column-reverse' ? el.scrollHeight : el.scrollTop;
}

/** @param {Element | null} el @param {Map<Element, Place>} places @returns {Place} */
function placeOf(el, places) {
  if (!el) return placeOfPage();
  let place = places.get(el);
  if (place) return place;
  const [around, style] = [placeOf(parentOf(el), places), styleOf(el)];
  const { opacity, position, overflow, backgroundColor, filter } = style;
  const isPlaced = position === 'absolute' || position === 'fixed';
  const isClipped = isClippedAway(el, style, isPlaced);
  const own = colourOf(backgroundColor);
  place = around;
  if (opacity !== '1' || isPlaced || isClipped || overflow !== 'visible' || own[3] || filter !== 'none') {
    place = { ...around };
    // What is taken out of the flow may lie outside a box that cuts the rest off.
    const escapes = (/** @type {Element | undefined} */ box) =>
      box && (position === 'fixed' || styleOf(box).position === 'static') && styleOf(box).clipPath === 'none';
    if (isPlaced && escapes(place.clipped)) place.clipped = undefined;
    if (isPlaced && escapes(place.slit)) place.slit = undefined;
    if (isPlaced) Object.assign(place, { placed: el }, position === 'fixed' && { isFixed: true, inScroller: false });
    const strength = Number(opacity) * Number(/opacity\(([\d.]+)\)/.exec(filter)?.[1] ?? 1);
    if (strength < 1 && !fadesIn(el, style)) place.opacity *= strength;
    if (isClipped) place.clipped ??= el;
    if (overflow !== 'visible') noteOverflow(el, style, place);
    if (own[3]) place.background = own[3] === 1 ? own : around.background && laidOver(own, around.background);
  }
  places.set(el, place);
  return place;
}

/** Whether something other than the backgrounds around it may be drawn under it.
 * @param {Element} el @param {DOMRect} box @param {string} [only] */
function liesOnMore(el, box, only) {
  /** @param {CSSStyleDeclaration} style */
  const paints = (style) => style.backgroundImage !== 'none' || colourOf(style.backgroundColor)[3] > 0;
  /** @param {Element} outer */
  const isDecorated = (outer) =>
    styleOf(outer).backgroundImage !== 'none' ||
    ['::before', '::after']
      .map((part) => getComputedStyle(nativeNode(outer), part))
      .some((part) => part.content !== 'none' && paints(part));
  const holder = closestOf(el, (outer) => colourOf(styleOf(outer).backgroundColor)[3] === 1 || isDecorated(outer));
  if (holder && isDecorated(holder) && !only) return true;
  const look = currentLook();
  look.painted ??= allElements().filter((each) => each.matches('img,video,canvas,svg') || paints(styleOf(each)));
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  return look.painted.some((other) => {
    const { left, top, right, bottom } = other.getBoundingClientRect();
    const isUnder = left <= x && x <= right && top <= y && y <= bottom && !closestOf(el, (outer) => outer === other);
    return isUnder && (!only || other.localName === only);
  });
}

/** @param {Element} el @param {Place} place @param {DOMRect} box */
function blendsIn(el, { opacity, background }, box) {
  if (el instanceof SVGElement) return false;
  const style = styleOf(el);
  const ink = colourOf(style.webkitTextFillColor);
  const isClear = ink[3] * opacity < MIN_OPACITY;
  if (!isClear && (!background || contrastOf(ink, background) * opacity >= MIN_CONTRAST)) return false;
  if (style.textShadow !== 'none' || style.webkitTextStrokeWidth !== '0px') return false;
  if (closestOf(el, (outer) => styleOf(outer).backgroundClip === 'text' || styleOf(outer).mixBlendMode !== 'normal'))
    return false;
  // A PDF viewer lays clear text over the canvas on which it has drawn that.
  return !liesOnMore(el, box, isClear ? 'canvas' : undefined);
}

/** @param {Place} place @param {DOMRect} box */
function isOffScreen({ left, up, isFixed, inScroller, placed }, box) {
  if (box.right + left <= 0 || box.bottom + up <= 0) return true;
  if (inScroller || !placed || !innerWidth) return false;
  return isFixed ? box.left >= innerWidth || box.top >= innerHeight : box.left >= innerWidth + FAR_PX;
}

/** Whether it is short, and either hidden as for a screen reader or all that a control says.
 * @param {Element} el @param {Element} [setAside] What puts it out of sight in such a way. */
function isLabel(el, setAside) {
  /** @param {Element | null} holder @param {number} limit */
  const isShort = (holder, limit) => holder !== null && tidy(holder.textContent).length <= limit;
  const control = closestOf(el, (outer) => outer.matches(CONTROLS));
  if (!setAside) return isShort(control, MAX_LABEL) && tidy(control?.textContent) === tidy(el.textContent);
  if (control && closestOf(parentOf(control), (outer) => outer === setAside)) return isShort(control, MAX_LONE_LABEL);
  if (closestOf(el, (outer) => outer.matches(LABELLED))) return isShort(setAside, MAX_LABEL);
  const { width, height } = setAside.getBoundingClientRect();
  const isMeant =
    (width === 1 && height === 1) || /sr-only|visually-?hidden|screen-?reader|assistive/i.test(setAside.className);
  return isMeant && isShort(setAside, MAX_LONE_LABEL);
}

/** @param {Element} el @param {DOMRect} box Of its text. */
function isUnseen(el, box) {
  const place = placeOf(el, currentLook().places);
  if (place.clipped) return !isLabel(el, place.clipped);
  if (place.opacity < MIN_OPACITY) return !isLabel(el);
  // Without any box it is not laid out, as in a list that is closed.
  if (!(box.width || box.height || box.x || box.y))
    return parseFloat(styleOf(el).fontSize) < MIN_TEXT_PX && !isLabel(el);
  if (isOffScreen(place, box)) return !isLabel(el, place.placed ?? el);
  const slit = place.slit?.getBoundingClientRect();
  const isCutOff = slit && (box.top >= slit.bottom || box.bottom <= slit.top);
  return (isCutOff || box.height < MIN_TEXT_PX || box.width < 1 || blendsIn(el, place, box)) && !isLabel(el);
}

/** How many characters of its own are unseen. @param {Element} el @param {string} part */
function unseenIn(el, part) {
  // Editors and styled controls hide their real field, which holds little.
  if (el.matches('input,textarea'))
    return part.length > MAX_LABEL && isUnseen(el, el.getBoundingClientRect()) ? tidy(part).length : 0;
  /** @type {Text[]} */
  const texts = [];
  eachChild(el, (child) => child instanceof Text && /\S/.test(child.data) && texts.push(child));
  if (!texts.length) return 0;
  (textRange ??= document.createRange()).selectNodeContents(texts[0]);
  return isUnseen(el, textRange.getBoundingClientRect()) ? tidy(texts.map(({ data }) => data).join('')).length : 0;
}

/** Whether to leave out the text that stands directly in this element, of which this is a part.
 * @param {Element} el @param {string} part */
export function hidesText(el, part) {
  if (unseen.isWanted || !/\S/.test(part)) return false;
  const { verdicts } = currentLook();
  let chars = verdicts.get(el);
  if (chars === undefined) verdicts.set(el, (chars = unseenIn(el, part)));
  if (chars) unseen.leftOut?.set(el, chars);
  return chars > 0;
}

/** @param {string} text */
export function withoutInvisible(text) {
  if (unseen.isWanted || !MAY_BE_INVISIBLE.test(text)) return text;
  return text.replace(INVISIBLE, (run, flag) => flag ?? (unseen.leftOut?.set(Symbol(), [...run].length), ''));
}
