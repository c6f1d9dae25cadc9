// Which element an id stands for, across re-renders.
//
// A rebuilt element inherits an id only where nothing else could be meant. A reused one loses its id when
// its row has come to show something else, as happens in virtual lists and lists keyed by position.

import { closestOf, eachChild, isWithin, parentOf, tidy } from '../base/dom.js';
import { unclobbered } from '../base/forms.js';
import { isSecret } from '../base/secrets.js';

/**
 * @typedef {object} Sighting An element in one walk of the page.
 * @property {Element} el
 * @property {string} key Its role and name.
 * @property {number} id
 * @property {Element | null} [row] The repeated part of the page that it belongs to.
 * @property {string[]} [anchor] The texts that tell its row from the others.
 * @property {string} [print] Everything that tells it from other elements.
 *
 * @typedef {object} Known
 * @property {WeakRef<Element> | null} el
 * @property {WeakRef<Element> | null} row
 * @property {string} key
 * @property {string[]} anchor
 * @property {string} print Empty where it had a twin.
 * @property {string} look
 */

/** Ids from another copy of these scripts mean nothing here. */
export let EPOCH = Math.floor(Math.random() * 2 ** 31);
const MAX_ORPHANS = 20000;
const MAX_HANDLES = 1000;
const ROW = 'tr,li,[role=row],[role=listitem],[role=option],[role=treeitem]';
const PLACE = 'dialog,[role=dialog],[role=alertdialog],form,fieldset,section,article,main,body';

/** @type {Map<number, Known>} */
const knownById = new Map();
/** @type {WeakMap<Element, number>} */
const idOfElement = new WeakMap();
/** @type {Map<number, WeakRef<Element>>} */
const handles = new Map();
let lastId = 0;

/** Stands for exactly this node, for the length of a call. @param {Element} el */
export function handleOf(el) {
  handles.set(++lastId, new WeakRef(unclobbered(el)));
  if (handles.size > MAX_HANDLES) handles.delete(handles.keys().next().value ?? 0);
  return { id: lastId, epoch: EPOCH };
}

/** The first texts under an element. @param {Element} root @param {number} limit @param {boolean} [withValues] */
function textsOf(root, limit, withValues = false) {
  /** @type {string[]} */
  const texts = [];
  /** @param {Node} node */
  const visit = (node) => {
    if (texts.length >= limit) return;
    if (node instanceof Text) {
      const text = node.previousSibling instanceof Text ? '' : tidy(node.wholeText).slice(0, 80);
      if (text) texts.push(text);
    } else if (node instanceof HTMLInputElement) {
      if (withValues && node.type === 'text' && node.value && !isSecret(node)) texts.push(node.value);
    } else if (!(node instanceof HTMLStyleElement || node instanceof HTMLScriptElement)) {
      eachChild(node, visit);
    }
  };
  visit(root);
  return texts;
}

/** @param {Element} row @param {string} key */
const rowTexts = (row, key) => textsOf(row, 16, key.startsWith('button'));

/** Counters and positions change by themselves, so words make the better anchor. @param {string[]} texts */
const bestAnchor = (texts) => [texts.find((text) => /\p{L}/u.test(text)) ?? texts[0] ?? []].flat();

/** @template T @param {T[]} values */
function tally(values) {
  /** @type {Map<T, number>} */
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** Gives each of several look-alikes the largest ancestor that holds no other, and a text found only there.
 * @param {Sighting[]} twins */
function anchorTwins(twins) {
  /** @type {Map<Element, number>} */
  const branches = new Map();
  for (const { el } of twins) {
    for (let up = parentOf(el); up; up = parentOf(up)) {
      const seen = branches.get(up) ?? 0;
      branches.set(up, seen + 1);
      if (seen) break;
    }
  }
  const texts = twins.map((twin) => {
    twin.row = closestOf(twin.el, (el) => branches.get(parentOf(el) ?? el) !== 1) ?? twin.el;
    return rowTexts(twin.row, twin.key);
  });
  const uses = tally(texts.flatMap((each) => [...new Set(each), each.join('\n') + '\n']));
  twins.forEach((twin, at) => {
    const own = bestAnchor(texts[at].filter((text) => uses.get(text) === 1));
    twin.anchor = own.length || uses.get(texts[at].join('\n') + '\n') !== 1 ? own : texts[at];
  });
}

/** @param {Sighting[]} sightings */
function fingerprint(sightings) {
  // Links with one address are interchangeable, and a page may have thousands.
  const plain = sightings.filter(({ key }) => !key.includes('\n'));
  for (const twins of Map.groupBy(plain, ({ key }) => key).values()) if (twins.length > 1) anchorTwins(twins);
  /** @type {Map<Element | null, string>} */
  const places = new Map();
  for (const sighting of plain) {
    const { el, key } = sighting;
    if (!sighting.anchor?.length) {
      sighting.row = closestOf(el, (each) => each.matches(ROW));
      sighting.anchor = sighting.row ? bestAnchor(rowTexts(sighting.row, key)) : [];
    }
    const place = closestOf(el, (each) => each.matches(PLACE));
    if (!places.has(place))
      places.set(place, place ? textsOf(place.querySelector('h1,h2,h3,legend') ?? place, 1)[0] : '');
    const own = place?.matches('dialog,[role$=dialog]')
      ? textsOf(place, 3)
      : sighting.anchor.length
        ? ''
        : places.get(place);
    sighting.print = [key, el.localName, el.getAttribute('name'), location.pathname, own, ...sighting.anchor].join(
      '\t',
    );
  }
}

/** A cheap sign of whether an element still shows what it did. @param {Element} el */
function lookOf(el) {
  const isLabel = el.childElementCount < 20 && !el.matches('textarea,select,[contenteditable],body');
  return `${el.getAttribute('aria-label')}${el.getAttribute('href')}${isLabel ? el.textContent?.slice(0, 200) : ''}`;
}

/** @param {Known} known @param {Element} el */
function keepsRow(known, el) {
  if (!known.anchor.length) return true;
  const was = known.row?.deref();
  const row = was && isWithin(el, was) ? was : closestOf(el, (each) => each.matches(ROW));
  const texts = row ? rowTexts(row, known.key) : [];
  return known.anchor.every((text) => texts.includes(text));
}

/** Gives each sighting its id: its own, an inherited one, or a new one. @param {Sighting[]} sightings */
export function identify(sightings) {
  fingerprint(sightings);
  const keys = tally(sightings.map(({ key }) => key));
  const prints = tally(sightings.map(({ key, print }) => print ?? key));
  for (const sighting of sightings) {
    const { el, key, anchor = [] } = sighting;
    const id = idOfElement.get(el) ?? 0;
    const known = knownById.get(id);
    if (known?.el?.deref() !== el) continue;
    const swapped = known.key !== key && !known.anchor.length && (key.includes('\n') || keys.has(known.key));
    const sameRow = known.anchor.join() === anchor.join() || keepsRow(known, el);
    if (sameRow && !swapped) sighting.id = id;
    else known.el = null;
  }

  const orphans = [...knownById].filter(([, known]) => !known.el?.deref()?.isConnected);
  const inheritable = new Map(orphans.map(([id, known]) => [known.print, id]));
  for (const [id] of orphans.slice(0, Math.max(0, orphans.length - MAX_ORPHANS))) knownById.delete(id);
  for (const sighting of sightings) {
    const { el, key, row, anchor = [] } = sighting;
    const print = prints.get(sighting.print ?? key) === 1 ? (sighting.print ?? key) : '';
    sighting.id ||= (print && inheritable.get(print)) || ++lastId;
    idOfElement.set(el, sighting.id);
    knownById.set(sighting.id, {
      el: new WeakRef(el),
      row: row ? new WeakRef(row) : null,
      key,
      anchor,
      print,
      look: lookOf(el),
    });
  }
}

/** The node that last had this id, if it is still in the page, and whether it surely still is what it was.
 * @param {number} id */
export function recall(id) {
  const known = knownById.get(id);
  const el = (known?.el ?? handles.get(id))?.deref();
  if (!el?.isConnected) return { el: null, sure: handles.has(id) };
  return { el, sure: !known || (known.look === lookOf(el) && keepsRow(known, el)) };
}

/** What told the element from all others when it was last seen. @param {number} id */
export const printOf = (id) => knownById.get(id)?.print;

/** Every world sees these in the same order, which is not so for those in closed roots.
 * @param {ParentNode} root @returns {Element[]} */
const openElements = (root = document) =>
  [...root.querySelectorAll('*')]
    .map(unclobbered)
    .flatMap((el) => (el.shadowRoot ? [el, ...openElements(el.shadowRoot)] : el));

function handOverIds() {
  const places = new Map(openElements().map((el, at) => [el, at]));
  /** @param {WeakRef<Element> | null} held */
  const place = (held) => places.get(/** @type {Element} */ (held?.deref()));
  const known = [...knownById].map(([id, each]) => [id, { ...each, el: place(each.el), row: place(each.row) }]);
  const detail = JSON.stringify({ epoch: EPOCH, last: lastId, known });
  dispatchEvent(new CustomEvent('abb:ids', { detail }));
}

/** Each driver has a world of its own. The ids pass to whichever came last, so that refs outlast the change. */
export function takeOverIds() {
  removeEventListener('abb:hand-over', handOverIds);
  /** @param {Event} event */
  const adopt = (event) => {
    const { epoch, last, known } = JSON.parse(/** @type {CustomEvent} */ (event).detail);
    const elements = openElements();
    /** @param {number} at */
    const held = (at) => (elements[at] ? new WeakRef(elements[at]) : null);
    [EPOCH, lastId] = [epoch, last];
    knownById.clear();
    handles.clear();
    for (const [id, each] of known) {
      knownById.set(id, { ...each, el: held(each.el), row: held(each.row) });
      if (elements[each.el]) idOfElement.set(elements[each.el], id);
    }
  };
  addEventListener('abb:ids', adopt);
  dispatchEvent(new Event('abb:hand-over'));
  removeEventListener('abb:ids', adopt);
  addEventListener('abb:hand-over', handOverIds, { once: true });
}
