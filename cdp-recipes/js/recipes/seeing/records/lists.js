// Finds a page's lists of records, which are tables, grids and repeated cards, and finds one again on the next page.

import {
  UNRENDERED_TAGS,
  allElements,
  closestOf,
  eachChild,
  isShown,
  isWithin,
  parentOf,
  tidy,
} from '../../../base/dom.js';
import { WIDGET_ROLES, roleOf } from '../../../base/roles.js';
import { hidesText } from '../../../base/unseen.js';
import { queryAll } from '../../../element/locate.js';
import { frontModal } from '../../../element/modal.js';
import { isTable, rowsOf } from '../../../element/tables.js';
import { headOf, isLayout } from '../table-text.js';

/**
 * @typedef {object} Shape What a list is known by in any document.
 * @property {'table' | 'cards' | 'given'} kind
 * @property {string} root CSS.
 * @property {string[]} path For cards, the CSS of each level from the root down to an item. Else the caller's `item`.
 * @property {string[]} parts A table's headers, or the kinds of element in a card.
 *
 * @typedef {{root: Element, shape: Shape}} List
 */

const SAMPLED_ITEMS = 8;
const MAX_WRAPPERS = 3;
const MIN_LIKENESS = 0.35;
/** More text than this makes an item no more of a record. */
const FULL_ITEM = 200;
/** A record says several things. */
const WEIGHT_BY_TEXTS = [0.1, 0.25, 0.7, 1, 1.2];
/** No more short links or buttons than this in a row are a toolbar. */
const MAX_TOOLS = 12;
/** Even one row under headers is more likely to be meant than a few alike elements. */
const HEADED_TABLE = 300;
/** Two alike elements that say less than this are no list. */
const MIN_PAIR = 5;
const AROUND_LISTS =
  'nav,[role=navigation],[role=menu],[role=menubar],[role=tablist],[role=toolbar],select,.navbar,.nav';
const PAGE_EDGES = 'body>header,body>footer,[role=banner],[role=contentinfo]';

/** @param {Element} parent */
export function childrenOf(parent) {
  /** @type {Element[]} */
  const children = [];
  eachChild(parent, (child) => {
    if (child instanceof HTMLSlotElement) children.push(...childrenOf(child));
    else if (child instanceof Element && !UNRENDERED_TAGS.has(child.localName)) children.push(child);
  });
  return children;
}

/** Without that of the elements in it. @param {Element} el */
export function ownText(el) {
  let text = '';
  eachChild(el, (child) => void (child instanceof Text && (text += child.data)));
  return hidesText(el, text) ? '' : text;
}

/** Its tag and its first class, which as a rule says what it is, while later ones say its state. @param {Element} el */
export const cssKindOf = (el, name = el.classList[0]) =>
  CSS.escape(el.localName) + (name ? `.${CSS.escape(name)}` : '');

/** @param {Element} item */
const kindsIn = (item) => [
  ...new Set(
    allElements(item)
      .slice(0, 60)
      .map((el) => cssKindOf(el).replace(/\d+/g, '')),
  ),
];

/** From 0 to 1. @param {string[]} one @param {string[]} other */
function overlap(one, other) {
  const shared = one.filter((part) => other.includes(part)).length;
  return one.length + other.length ? shared / Math.max(one.length, other.length) : 1;
}

/** @template T @param {T[]} items */
const sampleOf = (items) =>
  items.length <= SAMPLED_ITEMS
    ? items
    : Array.from({ length: SAMPLED_ITEMS }, (_, at) => items[Math.floor((at * items.length) / SAMPLED_ITEMS)]);

/** @param {Element} root @param {string[]} path */
const itemsAt = (root, path) =>
  path.reduce((parents, css) => parents.flatMap(childrenOf).filter((el) => el.matches(css)), [root]);

/** The elements of each record. A row with pinned columns has several. @param {List} list @returns {Element[][]} */
export function itemsOf({ root, shape }) {
  if (shape.kind === 'table') return rowsOf(root);
  return (shape.kind === 'given' ? queryAll(shape.path[0], root) : itemsAt(root, shape.path)).map((item) => [item]);
}

/** The children that repeat, each group with the CSS that they share. @param {Element} parent */
function groupsIn(parent) {
  return [...Map.groupBy(childrenOf(parent), (el) => el.localName).values()].flatMap((same) => {
    const classes = Map.groupBy(
      same.slice(0, 200).flatMap((el) => [...el.classList]),
      (name) => name,
    );
    const [name, uses] = [...classes].sort(([, one], [, other]) => other.length - one.length)[0] ?? ['', []];
    // A class that only half of them have is a state, such as `odd` or `unread`, where the others are like those.
    const [marked, bare] = [true, false].map((has) => same.filter((el) => el.classList.contains(name) === has));
    const isState = bare.length > 0 && uses.length > 0 && overlap(kindsIn(marked[0]), kindsIn(bare[0])) >= 0.7;
    const isShared = uses.length >= 2 && !(isState && (bare.length > 1 || kindsIn(bare[0]).length > 0));
    const items = isShared ? marked : same;
    return items.length >= 2 ? [{ css: cssKindOf(same[0], isShared ? name : ''), items }] : [];
  });
}

/** @param {Element} el */
function textLength(el) {
  const all = (el.shadowRoot?.textContent ?? '') + el.textContent;
  // A closed menu has much text that nobody sees. Asking what is drawn is slow for a large part of the page.
  const isSmall = all.length < 20 * FULL_ITEM && el instanceof HTMLElement && !el.shadowRoot;
  return Math.min(tidy(isSmall ? el.innerText : all).length, FULL_ITEM);
}

/** One large item, such as a real list among a page's parts, must not speak for the rest.
 * @template T @param {T[]} items @param {(item: T) => number} measure */
const medianOf = (items, measure) => items.map(measure).sort((one, other) => one - other)[(items.length - 1) >> 1] ?? 0;

/** @param {Element} item */
const countTexts = (item) =>
  [item, ...allElements(item).slice(0, 200)].filter((el) => el.checkVisibility() && /[\p{L}\p{N}]/u.test(ownText(el)))
    .length;

/** Cards may stand in rows or sections that are alike, and are then one list.
 * @param {Element} parent @param {string} css @param {Element[]} items @param {Element} scope */
function widened(parent, css, items, scope) {
  let best = { root: parent, path: [css], items };
  let { root, path } = best;
  for (let level = 0; level < MAX_WRAPPERS && root !== scope && items.length >= 2; level++) {
    [root, path] = [parentOf(root) ?? scope, [cssKindOf(root), ...path]];
    if (root.childElementCount > 2000) break;
    const all = itemsAt(root, path);
    const others = all.length > best.items.length ? all.filter((el) => !isWithin(el, best.root)) : [];
    if (others.length && sampleOf(others).every((el) => overlap(kindsIn(el), kindsIn(items[0])) >= 0.6))
      best = { root, path, items: all };
  }
  return best;
}

/** @param {Element} el */
const isTool = (el) => WIDGET_ROLES.has(roleOf(el)) || roleOf(el) === 'menu';

/** A row of a layout, or a section under a heading, is no record itself. @param {Element} el @returns {boolean} */
function holdsOnlyCards(el) {
  const children = childrenOf(el).filter((child) => !child.matches('h1,h2,h3,h4,h5,h6'));
  if (children.length === 1) return holdsOnlyCards(children[0]);
  const kinds = children.slice(0, SAMPLED_ITEMS).map((child) => [cssKindOf(child), ...kindsIn(child)]);
  return kinds.length > 1 && kinds.every((each) => each.length > 2 && overlap(each, kinds[0]) >= 0.75);
}

/** @param {Element} parent @param {Element} scope @param {Set<Element>} taken */
function cardsIn(parent, scope, taken) {
  return groupsIn(parent).flatMap((group) => {
    if (taken.has(group.items[0])) return [];
    const sample = sampleOf(group.items).filter(isShown);
    const kinds = sample.map(kindsIn);
    const likeness = kinds.slice(1).reduce((sum, each, at) => sum + overlap(each, kinds[at]), 0) / (kinds.length - 1);
    if (!(likeness >= MIN_LIKENESS) || sample.some((el) => el.querySelector('th,[role=columnheader]'))) return [];
    const isToolbar = group.items.length <= MAX_TOOLS && sample.every((el) => isTool(el) && textLength(el) < 25);
    if (isToolbar && parent !== scope) return [];
    const { root, path, items } = widened(parent, group.css, group.items, scope);
    for (const item of items) taken.add(item);
    const isInline = sample[0].matches('p,span,br,code,pre,h1,h2,h3,h4,label,button,option,svg *');
    const weight =
      WEIGHT_BY_TEXTS[Math.min(medianOf(sample, countTexts), WEIGHT_BY_TEXTS.length - 1)] *
      (sample[0].matches('li,article,[role=listitem],[role=article]') ? 1.5 : isInline ? 0.3 : 1) *
      (items.length > 2 ? 1 : 0.5) *
      (holdsOnlyCards(sample[0]) ? 0.1 : 1);
    /** @type {Shape} */
    const shape = { kind: 'cards', root: cssKindOf(root), path, parts: kinds[0] };
    return [
      { root, shape, count: items.length, score: items.length * medianOf(sample, textLength) * likeness ** 2 * weight },
    ];
  });
}

/** @param {Element} table */
function tableIn(table) {
  const { parts, headers, count } = headOf(table);
  const rows = rowsOf(table).slice(count);
  // A table of headers alone belongs to the one under it, unless it is a list that is empty.
  const score = rows.length
    ? rows.length *
      medianOf(
        sampleOf(rows),
        (parts) =>
          Math.min(
            parts.reduce((sum, el) => sum + textLength(el), 0),
            FULL_ITEM,
          ) || 1,
      ) *
      (parts.length ? 4 : 2)
    : 0.1;
  /** @type {Shape} */
  const shape = { kind: 'table', root: cssKindOf(table, ''), path: [], parts: headers };
  return {
    root: table,
    shape,
    count: rows.length,
    score: score + (parts.length && rows.length ? HEADED_TABLE : 0),
  };
}

/** The best first. @param {Element} scope */
export function listsIn(scope) {
  /** @type {(List & {count: number, score: number})[]} */
  const lists = [];
  /** @type {Set<Element>} */
  const taken = new Set();
  /** @param {Element} el */
  const visit = (el) => {
    if (el.localName === 'svg' || (!el.checkVisibility() && !isShown(el))) return;
    if (isTable(el) && !isLayout(el)) {
      const table = tableIn(el);
      // A grid may be a frame around real tables, or hold cards in place of cells.
      if (table.count || table.shape.parts.length) return void lists.push(table);
    }
    const children = childrenOf(el);
    const found = children.length > 1 ? cardsIn(el, scope, taken) : [];
    lists.push(...found);
    // What is inside the items of a long list is their fields.
    for (const child of found.some(({ count }) => count > 200) ? children.slice(0, 20) : children) visit(child);
  };
  visit(scope);
  const modal = frontModal();
  const isContent = (/** @type {List} */ { root }) =>
    closestOf(root, (el) => el === scope || el.matches(`${AROUND_LISTS},${PAGE_EDGES}`)) === scope;
  for (const list of lists)
    list.score *=
      (modal && isWithin(list.root, modal) ? 50 : 1) *
      (list.root === scope ? 10 : list.root.closest('aside,[role=complementary],.menu') ? 0.1 : 1);
  const mayBeMeant = (/** @type {(typeof lists)[0]} */ list) =>
    isContent(list) && list.score > (list.count === 2 ? MIN_PAIR : 0);
  /** @type {typeof lists} */
  const apart = [];
  for (const list of lists.filter(mayBeMeant).sort((one, other) => other.score - one.score)) {
    const isNested = (/** @type {List} */ better) =>
      isWithin(list.root, better.root) || isWithin(better.root, list.root);
    if (apart.length < 6 && !apart.some((better) => isNested(better) && !areSideBySide(better, list))) apart.push(list);
  }
  return apart;
}

/** Whether neither is inside an item of the other. @param {List} one @param {List} other */
function areSideBySide(one, other) {
  const [ones, others] = [one, other].map((list) => itemsOf(list).flat());
  /** @param {Element[]} inner @param {Set<Element>} outer */
  const liesIn = (inner, outer) => closestOf(inner[0] ?? null, (el) => outer.has(el));
  return !liesIn(ones, new Set(others)) && !liesIn(others, new Set(ones));
}

/** The records that the caller has named by CSS. @param {Element} scope @param {string} item @returns {List} */
export function givenList(scope, item) {
  return { root: scope, shape: { kind: 'given', root: cssKindOf(scope), path: [item], parts: [] } };
}

/** On another page, or after it was drawn anew. One that has no items comes last. @param {Shape} shape @returns {List | null} */
export function listWith(shape) {
  const roots = (shape.kind === 'table' ? allElements().filter(isTable) : queryAll(shape.root)).filter((el) =>
    el.checkVisibility(),
  );
  const fits = roots.map((root) => {
    if (shape.kind === 'table') return overlap(shape.parts, headOf(root).headers) - Number(isLayout(root));
    const items = itemsOf({ root, shape }).flat();
    // A bare `div` without items could be anything.
    if (!items.length) return shape.root.includes('.') || /^[uo]l$/.test(shape.root) ? MIN_LIKENESS : 0;
    const likeness =
      shape.kind === 'given' ? 1 : Math.max(...sampleOf(items).map((el) => overlap(shape.parts, kindsIn(el))));
    return likeness + Math.min(items.length, 100) / 1000;
  });
  // Of a table in two parts, the rows are in the second.
  const best = fits.reduce(
    (found, fit, at) =>
      fit > fits[found] || (!itemsOf({ root: roots[found], shape })[1] && fit === fits[found]) ? at : found,
    0,
  );
  return fits[best] >= MIN_LIKENESS ? { root: roots[best], shape } : null;
}
