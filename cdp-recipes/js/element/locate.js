// From a description or an id to an element.

import {
  Refusal,
  UNRENDERED_TAGS,
  allElements,
  eachChild,
  isShown,
  isWithin,
  styleOf,
  labelsOf,
  parentOf,
  shadowOf,
  tidy,
} from '../base/dom.js';
import { nameOf } from '../base/names.js';
import { WIDGET_ROLES, controlAround, roleOf } from '../base/roles.js';
import { hasBeenGiven } from '../base/secrets.js';
import { hidesText } from '../base/unseen.js';
import { EPOCH, handleOf, recall } from '../page/identity.js';
import { frontModal } from './modal.js';
import { walk } from './walk.js';

/**
 * @typedef {{id: number, epoch: number}} Handle
 * @typedef {{selector?: string, text?: string, href?: string, role?: string, name?: string, field?: boolean, files?: boolean}} Query
 * @typedef {{el: Element, rank: number}} Hit A lower rank is a better match.
 */

const NO_MATCH = 100;
/** Less than any step between two kinds of match. */
const OUT_OF_REACH = 0.5;
const FIELD_ROLES = /^(textbox|searchbox|combobox|listbox|spinbutton|slider|checkbox|radio|switch|radiogroup)$/;

/** @param {Handle} handle */
export function resolve({ id, epoch }) {
  let { el, sure } = epoch === EPOCH ? recall(id) : { el: null, sure: true };
  if (!sure) {
    walk(el ? [el] : []);
    el = recall(id).el;
  }
  if (!el) throw new Refusal('stale_ref', 'That element is no longer in the page.');
  return el;
}

/** @param {string} selector @param {ParentNode} [root] @returns {Element[]} */
export function queryAll(selector, root = document) {
  try {
    document.createDocumentFragment().querySelector(selector);
  } catch {
    throw new Refusal('invalid_request', `${JSON.stringify(selector)} is not a valid CSS selector.`);
  }
  // Many pages copy a field's text into that attribute, where a selector could guess it letter by letter.
  if (/\[[^\]]*(value|\\)[^\]]*[\^$*~|]=/i.test(selector) && hasBeenGiven('secret'))
    throw new Refusal('secret_not_allowed', 'This page holds a secret, so a selector may not match part of a value.');
  const elements = allElements(root);
  const found = elements.filter((el) => el.matches(selector));
  if (found.length || !elements.some(shadowOf)) return found;
  // CSS stops at a shadow root, but `my-form input` should not.
  const [, outer, inner] = /^([^\s,>+~()]+)\s+(?:>\s*)?([^\s,>+~][^,]*)$/.exec(selector) ?? [];
  if (!outer || outer.split('[').length !== outer.split(']').length) return [];
  return [...new Set(queryAll(outer, root).flatMap((host) => queryAll(inner, host)))];
}

/** Exact beats another letter case, which beats a substring. @param {string} text @param {string} wanted */
export function rankText(text, wanted) {
  if (text === wanted) return 0;
  const [lower, lowerWanted] = [text.toLowerCase(), wanted.toLowerCase()];
  return lower === lowerWanted ? 2 : lower.includes(lowerWanted) ? 4 : NO_MATCH;
}

/** The innermost elements whose visible text holds the words. @param {string} wanted @param {Element} root */
export function textHits(wanted, root) {
  /** @type {Hit[]} */
  const hits = [];
  const lower = wanted.toLowerCase();
  // Only a text's two ends can still be part of a match that its own element did not hold.
  const reach = wanted.length + 2;
  /** @param {Element} el */
  const visit = (el) => {
    const style = UNRENDERED_TAGS.has(el.localName) || el.localName === 'textarea' ? null : styleOf(el);
    if (!style || style.display === 'none') return '';
    const visible = style.visibility === 'visible';
    const before = hits.length;
    let text = '';
    eachChild(el, (child) => {
      text += child instanceof Element ? visit(child) : visible && child instanceof Text ? child.data : '';
    });
    text = text.replace(/[\s\u200b]+/g, ' ');
    if (text.toLowerCase().includes(lower)) {
      if (hits.length === before && !hidesText(el, text)) hits.push({ el, rank: rankText(text.trim(), wanted) });
    } else if (text.length > 2 * reach) {
      text = `${text.slice(0, reach)}\0${text.slice(-reach)}`;
    }
    if (hits.length > before && text.length > 2 * reach) text = '\0';
    return (style.display === 'inline' || style.display === 'contents') && el.localName !== 'br' ? text : ` ${text} `;
  };
  visit(root);
  return hits;
}

/** Matches visible text, labels and placeholders. @param {string} wanted @param {boolean} field @returns {Hit[]} */
function byText(wanted, field) {
  const hits = textHits(wanted, document.body ?? document.documentElement).map(({ el, rank }) => {
    const label = el.closest('label');
    const around = controlAround(el);
    const control = around && !/^(textbox|listbox)$/.test(roleOf(around)) ? around : label?.control;
    // "Edit" inside "Edit profile" is not that control's whole text.
    const partial = around && around === control && rank < 4 && rankText(tidy(around.textContent), wanted) >= 4;
    const inSlot = el instanceof HTMLSlotElement ? parentOf(el) : el;
    return { el: control ?? inSlot ?? el, rank: partial && around.textContent?.trim() ? 3 : rank };
  });
  for (const el of allElements()) {
    if (!el.matches('input,textarea,select,img,area,[aria-label],[aria-labelledby],[title],[placeholder]')) continue;
    const names = [nameOf(el, roleOf(el)), tidy(el.getAttribute('placeholder'))];
    const rank = Math.min(...names.map((name) => rankText(name, wanted)));
    if (rank < NO_MATCH) hits.push({ el: el.matches('img,svg') ? (controlAround(el) ?? el) : el, rank });
  }
  return hits.map(({ el, rank }) => {
    const role = roleOf(el);
    if (field) return { el, rank: rank + (FIELD_ROLES.test(role) ? 0 : 10) };
    return { el, rank: rank + (WIDGET_ROLES.has(role) ? 0 : 1) };
  });
}

/** @param {unknown} el @returns {el is HTMLInputElement} */
export const isFileInput = (el) => el instanceof HTMLInputElement && el.type === 'file';

/** A hidden input counts as shown where its label is. @param {Element} el */
export function isPresented(el) {
  if (isShown(el) || labelsOf(el).some(isShown)) return true;
  return FIELD_ROLES.test(roleOf(el)) && el.checkVisibility({ visibilityProperty: true });
}

/** The closed list that holds a native option. @param {Element} el */
export const dropDownOf = (el) => (el instanceof HTMLOptionElement && !isShown(el) ? el.closest('select') : null);

/** A snapshot names a small clickable by its text, whatever its role. @param {Element} el */
function shownName(el) {
  const role = roleOf(el);
  const name = nameOf(el, role);
  const mayBeLeaf = !name && /^(menu|listitem|cell|gridcell|columnheader|img)$/.test(role);
  return mayBeLeaf ? nameOf(el, role, true).replace(/^.{81,}$/, '') : name;
}

/** Every given part of the query must hold. Best first. @param {Query} query @returns {Hit[]} */
export function search({ selector, text, href, role, name, field = false }) {
  if (!document.documentElement) return [];
  const wanted = tidy(text);
  const base = selector !== undefined ? queryAll(selector) : href !== undefined ? queryAll('a[href],area[href]') : null;
  /** @type {Hit[]} */
  let hits;
  if (wanted && !base && !role) {
    hits = byText(wanted, field);
  } else {
    const elements = (base ?? allElements()).filter((el) => !role || roleOf(el) === role.toLowerCase());
    /** @param {Element} el */
    const rankOf = (el) =>
      Math.min(rankText(tidy(el.textContent), wanted), rankText(nameOf(el, roleOf(el), true), wanted));
    hits = elements.map((el) => ({ el, rank: wanted ? rankOf(el) : 0 }));
  }
  for (const hit of hits) {
    const { el } = hit;
    if (name !== undefined) hit.rank += rankText(shownName(el), tidy(name));
    if (href === undefined) continue;
    const addresses = [el.getAttribute('href') ?? '', el instanceof HTMLAnchorElement ? el.href : ''];
    hit.rank += Math.min(...addresses.map((address) => rankText(address, href)));
  }
  hits = hits.filter(({ rank }) => rank < NO_MATCH);
  // Of two that read the same, a person means the one that they can reach.
  const modal = hits.length > 1 && frontModal();
  for (const hit of hits.length > 1 ? hits : []) {
    if ((modal && !isWithin(hit.el, modal)) || hit.el.closest('[inert]')) hit.rank += OUT_OF_REACH;
  }
  const seen = new Set();
  hits.sort((one, other) => one.rank - other.rank);
  return hits.filter(({ el }) => !seen.has(el) && seen.add(el));
}

/** The visible hits' ranks, and handles for those that `index` could choose.
 * @param {{query: Query, index: number}} request */
export function locate({ query, index }) {
  const hits = search(query);
  let shown = hits.filter(({ el }) => (query.files && isFileInput(el)) || isPresented(el));
  if (!shown.length) shown = hits.filter(({ el }) => isPresented(dropDownOf(el) ?? el));
  const pickable = shown.slice(0, index + 1);
  return {
    count: shown.length,
    hidden: hits.length - shown.length,
    hits: pickable.map(({ el, rank }) => ({ rank, handle: handleOf(el) })),
  };
}
