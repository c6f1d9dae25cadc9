// The elements that hold other documents, and how points pass into and out of them.

import { Refusal, allElements, elementAt, isShown, parentOf, styleOf } from '../base/dom.js';
import { hideCursor } from './marks.js';

/** @typedef {{x: number, y: number}} Point */

/** @type {WeakMap<Element, string>} */
const frameKeys = new WeakMap();
/** @type {Map<string, WeakRef<Element>>} */
const frameOwners = new Map();

/** @param {{label: string, nodes: Element[]}} owner */
export function adoptFrame({ label, nodes }) {
  for (const [key, owner] of frameOwners) if (!owner.deref()?.isConnected) frameOwners.delete(key);
  for (const el of nodes) {
    frameKeys.set(el, label);
    frameOwners.set(label, new WeakRef(el));
  }
}

const frameElements = () =>
  allElements().filter((el) => el instanceof HTMLIFrameElement || el instanceof HTMLFrameElement);

/** Without a debugger, a child frame shows its parent which element holds it by a message.
 * @param {{token: string}} child */
export const greetParent = ({ token }) => parent.postMessage(token, '*');

/** @type {Map<string, Promise<unknown>>} */
const greetings = new Map();

/** The page does not get that message. @param {{key: string, token: string}} child */
export function expectGreeting({ key, token }) {
  const heard = new Promise((resolve) => {
    /** @param {MessageEvent} event */
    const listener = (event) => {
      if (event.data !== token) return;
      event.stopImmediatePropagation();
      removeEventListener('message', listener, true);
      resolve(adoptFrame({ label: key, nodes: frameElements().filter((el) => el.contentWindow === event.source) }));
    };
    addEventListener('message', listener, true);
  });
  greetings.set(key, heard);
}

/** @param {{key: string}} child */
export const awaitGreeting = ({ key }) => greetings.get(key)?.finally(() => greetings.delete(key));

/** A frame that is out of reach cannot greet. No input follows from this guess, only its line in a snapshot.
 * @param {{key: string, url: string}} child */
export function guessFrame({ key, url }) {
  const free = frameElements().filter((el) => !frameKeys.has(el) && !el.contentDocument);
  const owner = free.find((el) => URL.parse(el.src)?.origin === URL.parse(url)?.origin);
  adoptFrame({ label: key, nodes: owner ? [owner] : free.length === 1 ? free : [] });
}

/** @param {Element} el */
export const frameKeyOf = (el) => frameKeys.get(el);

export const linkedOwners = () => [...frameOwners.values()].flatMap((owner) => owner.deref() ?? []);

/** The key of the frame that this element holds, or null where it holds none. @param {Element | null} el */
export function frameHeldBy(el) {
  const key = el && frameKeys.get(el);
  if (!key && el?.matches('iframe,frame,fencedframe')) throw new Refusal('page_changed', 'A frame is still loading.');
  return key ?? null;
}

/** @param {Point} point */
export const frameAt = ({ x, y }) => frameHeldBy(elementAt(x, y));

/** @param {string} key */
export function frameOwner(key) {
  const owner = frameOwners.get(key)?.deref();
  if (!owner?.isConnected) throw new Refusal('page_changed', 'The frame went away.');
  return owner;
}

/** Where the frame's own viewport lies, and how much it is scaled. @param {Element} owner */
export function contentBox(owner) {
  const outer = owner.getBoundingClientRect();
  const style = styleOf(owner);
  const scale = owner instanceof HTMLElement && owner.offsetWidth ? outer.width / owner.offsetWidth : 1;
  const [left, top] = [parseFloat(style.paddingLeft), parseFloat(style.paddingTop)];
  return {
    x: outer.x + (owner.clientLeft + left) * scale,
    y: outer.y + (owner.clientTop + top) * scale,
    width: (owner.clientWidth - left - parseFloat(style.paddingRight)) * scale,
    height: (owner.clientHeight - top - parseFloat(style.paddingBottom)) * scale,
    scale,
  };
}

/** Takes a point of the frame's own viewport into this one, through whatever turns, skews or scales it.
 * @param {Element} owner */
export function frameTransform(owner) {
  let linear = new DOMMatrix();
  for (let el = /** @type {Element | null} */ (owner); el; el = parentOf(el)) {
    const { transform, rotate, scale, zoom } = styleOf(el);
    const own = [
      /^-?[\d.]+deg$/.test(rotate) && `rotate(${rotate})`,
      scale !== 'none' && `scale(${scale.split(' ').slice(0, 2)})`,
      transform !== 'none' && transform,
      zoom && `scale(${zoom})`,
    ];
    const { a, b, c, d } = new DOMMatrix(own.filter(Boolean).join(' '));
    linear = new DOMMatrix([a, b, c, d, 0, 0]).multiply(linear);
  }
  // Whatever is done to a box, its middle stays the middle of its bounds.
  const { x, y, width, height } = owner.getBoundingClientRect();
  const { offsetWidth, offsetHeight, clientLeft, clientTop } = /** @type {HTMLElement} */ (owner);
  const [left, top] = [parseFloat(styleOf(owner).paddingLeft), parseFloat(styleOf(owner).paddingTop)];
  return new DOMMatrix()
    .translate(x + width / 2, y + height / 2)
    .multiply(linear)
    .translate(clientLeft + left - offsetWidth / 2, clientTop + top - offsetHeight / 2);
}

/** @param {{key: string, point: Point}} request */
export function intoFrame({ key, point }) {
  const { x, y } = frameTransform(frameOwner(key)).inverse().transformPoint(point);
  return { x, y };
}

/** @param {{key: string}} frame */
export function frameBox({ key }) {
  const owner = frameOwner(key);
  const outer = owner.getBoundingClientRect();
  return { content: contentBox(owner), outer: outer.toJSON(), shown: isShown(owner) };
}

/** Where the frames lie that the driver has not heard of yet, as just after a page is restored from history.
 * @param {{known: (string | undefined)[]}} keys */
export function strayFrames({ known }) {
  const owners = [...new Set([...document.querySelectorAll('iframe,frame'), ...linkedOwners()])];
  return owners.filter((el) => !known.includes(frameKeys.get(el)) && isShown(el)).map(contentBox);
}

/** Where the screen lies in the viewport. On a phone that is as wide as a page that overflows, and the screen pans in it. */
export const visualOffset = () => ({ x: visualViewport?.offsetLeft ?? 0, y: visualViewport?.offsetTop ?? 0 });

/** The part of the viewport that is on the screen, less its scroll bars. */
export function onScreen() {
  return {
    ...visualOffset(),
    width: visualViewport?.width ?? innerWidth,
    height: visualViewport?.height ?? innerHeight,
  };
}

/** Comes before each picture. @param {{keepsCursor: boolean, isMobile: boolean}} request */
export function viewport({ keepsCursor, isMobile }) {
  if (!keepsCursor) hideCursor();
  const root = document.scrollingElement ?? document.documentElement;
  const { x, y, width, height } = isMobile ? onScreen() : { x: 0, y: 0, width: innerWidth, height: innerHeight };
  return {
    view: { x: scrollX + x, y: scrollY + y, width, height },
    scroll: { x: scrollX, y: scrollY },
    pageWidth: Math.max(root?.scrollWidth ?? 0, 1),
    pageHeight: Math.max(root?.scrollHeight ?? 0, 1),
    pixelRatio: devicePixelRatio,
  };
}
