// One pass over the page that lists what a person sees. Pruning and rendering are the caller's.

import {
  UNRENDERED_TAGS,
  boxOf,
  clip,
  eachChild,
  isScrollable,
  isShown,
  labelsOf,
  shadowOf,
  styleOf,
  tidy,
  words,
} from '../base/dom.js';
import { NAMED_BY_CONTENT, nameOf, valueOf } from '../base/names.js';
import { WIDGET_ROLES, isEditingHost, roleOf, statesOf } from '../base/roles.js';
import { isSecret } from '../base/secrets.js';
import { contentBox, frameKeyOf } from '../page/frames.js';
import { EPOCH, identify } from '../page/identity.js';
import { noteBox } from '../page/positions.js';

/**
 * @typedef {[depth: number, role: string, name: string, id: number, states: string, value: string,
 *   box: number[] | null, marked: boolean]} Row A frame's value is its key.
 * @typedef {{depth: number, muted: boolean, cursor: string, inControl: boolean, wraps?: number}} Position
 */

const MAX_ROWS = 500000;
/** The walk recurses, and a frame's stack holds about twice this. */
const MAX_NESTING = 1000;
const MAX_TEXT = 4000;
const MAX_OPTIONS = 25;
const QUICK_MS = 5;
const ONLY_IF_NAMED = words('region img figure');
const ALWAYS_WITH_REF = words('dialog alertdialog canvas video audio iframe');
const WITHOUT_CHILDREN = words('input textarea select iframe frame img video audio canvas progress meter');
const PHRASE_TAGS = words('span code em strong b i');
const SHOWS_OTHER_CHILDREN = words('slot details');
const WRAPPED_ROLES = words('combobox textbox searchbox slider spinbutton');
const MAX_WRAPPED = 12;
const HAND_CURSORS = words('pointer grab move');

/** @type {WeakSet<Node>} */
const listening = new WeakSet();

/** @param {{nodes: Node[]}} found */
export function adoptListening({ nodes }) {
  for (const node of nodes) listening.add(node);
}

/** Where no debugger tells, `standalone/stand-in.js` names those that it can see. */
export function askWhoListens() {
  const adopt = (/** @type {Event} */ { target }) => target instanceof Element && listening.add(target);
  addEventListener('abb:listening', adopt, true);
  dispatchEvent(new Event('abb:name-listening'));
  removeEventListener('abb:listening', adopt, true);
}

/** Whether an element without a widget's role takes clicks or drags.
 * @param {Element} el @param {string} cursor @param {Position} at */
function invitesPointer(el, cursor, at) {
  if (el.localName === 'body' || el.localName === 'html') return false;
  if (el instanceof HTMLLabelElement && (el.control || !HAND_CURSORS.has(cursor))) return false;
  const handled = listening.has(el) || el.hasAttribute('onclick');
  if (at.inControl && !handled) return false;
  if (cursor !== at.cursor && HAND_CURSORS.has(cursor)) return true;
  if (el.getAttribute('draggable') === 'true') return true;
  // A listener on a large element usually stands in for the things inside it.
  return (handled || el.getAttribute('tabindex') === '0') && (el.textContent?.length ?? 0) <= 200;
}

/** A hidden checkbox, radio or file input is worked through its label. @param {Element} el */
function hiddenControlOf(el) {
  const control = el instanceof HTMLLabelElement && el.control;
  if (!(control instanceof HTMLInputElement) || !/^(checkbox|radio|file)$/.test(control.type)) return null;
  return !control.checkVisibility({ visibilityProperty: true }) && labelsOf(control).find(isShown) === el
    ? control
    : null;
}

/** @param {Element} el @param {string} role @param {string} name */
function keyOf(el, role, name) {
  const href = role === 'link' ? el.getAttribute('href') : null;
  return href && !/^(#!?$|javascript:)/i.test(href) ? `${role} ${name}\n${href}` : `${role} ${name}`;
}

class Walk {
  /** @param {Set<Element>} marked @param {boolean} boxes */
  constructor(marked, boxes) {
    this.marked = marked;
    this.boxes = boxes;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {(import('../page/identity.js').Sighting & {line: Row})[]} */
    this.sightings = [];
    this.text = '';
    this.nesting = 0;
  }

  /** @param {number} depth */
  endText(depth) {
    if (!this.text) return;
    const text = tidy(this.text);
    this.text = '';
    if (text) this.rows.push([depth, 'text', '', 0, '', clip(text, MAX_TEXT), null, false]);
  }

  /** @param {Element} el @param {Position} at @param {boolean} visible */
  children(el, at, visible) {
    const hasText = visible && !at.muted;
    // Most elements hold text alone, which can be read without an object for each of its nodes.
    if (!el.firstElementChild && !shadowOf(el) && !SHOWS_OTHER_CHILDREN.has(el.localName)) {
      if (hasText) this.text += el.textContent;
      return;
    }
    if (this.nesting >= MAX_NESTING) {
      this.endText(at.depth);
      this.rows.push([
        at.depth,
        'text',
        '',
        0,
        '',
        `(Elements nested over ${MAX_NESTING} deep are left out.)`,
        null,
        false,
      ]);
      return;
    }
    this.nesting++;
    eachChild(el, (child) => {
      if (child instanceof Element) this.element(child, at);
      else if (hasText && child instanceof Text) this.text += child.data;
    });
    this.nesting--;
  }

  /** @param {Element} el @param {Position} at */
  element(el, at) {
    const tag = el.localName;
    if (UNRENDERED_TAGS.has(tag) || this.rows.length >= MAX_ROWS) return;
    const style = styleOf(el);
    const display = style.display;
    const marked = this.marked.has(el);
    const isBare = PHRASE_TAGS.has(tag) && !marked && el.getAttributeNames().every((name) => name === 'class');
    if (display === 'none' || (!isBare && el.hasAttributes() && !marked && this.hides(el))) return;
    const visible = style.visibility === 'visible';
    const cursor = style.cursor;
    const flows = (display === 'inline' || display === 'contents') && tag !== 'br';
    // Most of a long page is such phrases, which need none of the questions below.
    if (isBare && flows && cursor === at.cursor && !listening.has(el)) return this.children(el, at, visible);
    if (!flows) this.endText(at.depth);

    const inner =
      (visible && this.node(el, style, cursor, flows, at)) || (cursor === at.cursor ? at : { ...at, cursor });
    if (!WITHOUT_CHILDREN.has(tag) && (flows || style.contentVisibility !== 'hidden'))
      this.children(el, inner, visible);
    if (!flows || inner.depth !== at.depth) this.endText(inner.depth);
    if (inner.wraps !== undefined && inner.depth !== at.depth) this.unwrap(inner.wraps);
  }

  /** Takes back the row of a clickable that only wraps a widget, which is the thing to act on. @param {number} first */
  unwrap(first) {
    if (this.rows.length - first > MAX_WRAPPED) return;
    const inside = this.rows.slice(first + 1);
    const isDecoration = (/** @type {Row} */ row) => row[1] === 'text' && !/[\p{L}\p{N}]/u.test(row[5]);
    const meant = inside.filter((row) => !isDecoration(row));
    if (!meant.length || !meant.every((row) => WRAPPED_ROLES.has(row[1]))) return;
    const [line] = this.rows.splice(first, 1);
    for (const row of inside) row[0]--;
    this.sightings.splice(
      this.sightings.findLastIndex((each) => each.line === line),
      1,
    );
  }

  /** @param {Element} el */
  hides(el) {
    if (el.getAttribute('aria-hidden') !== 'true' && !el.hasAttribute('inert')) return false;
    return ![...this.marked].some((each) => el.contains(each));
  }

  /** Lists the element if it means something, and says where its children go.
   * @param {Element} shown @param {CSSStyleDeclaration} style @param {string} cursor @param {boolean} flows
   * @param {Position} at @returns {Position | null} */
  node(shown, style, cursor, flows, at) {
    const el = hiddenControlOf(shown) ?? shown;
    const frameKey = frameKeyOf(el);
    let role = frameKey ? 'iframe' : roleOf(el);
    const isWidget = WIDGET_ROLES.has(role);
    const marked = this.marked.has(el);
    const clickable = !isWidget && invitesPointer(el, cursor, at);
    const scrolls =
      !flows && el.localName !== 'body' && style.overflow !== 'visible' && !isWidget && isScrollable(el, style);
    const hasRef = isWidget || clickable || marked || scrolls || ALWAYS_WITH_REF.has(role);
    if (!hasRef && (!role || at.muted)) return null;

    const box = hasRef ? boxOf(shown) : null;
    // Editors keep their input in a field of no size.
    if (
      box &&
      !(box.width && box.height) &&
      !WITHOUT_CHILDREN.has(el.localName) &&
      role !== 'textbox' &&
      !/dialog/.test(role)
    )
      return null;
    if (role === 'iframe' && !(box?.width && box.height)) return null;
    const isLeaf = (clickable || marked) && !scrolls && el.childElementCount < 3 && tidy(el.textContent).length <= 80;
    const byContent = NAMED_BY_CONTENT.has(role) || (isLeaf && !isWidget);
    const name = nameOf(el, role, byContent);
    if (!hasRef && !name && ONLY_IF_NAMED.has(role)) return null;

    role ||= 'generic';
    let states = statesOf(el, role) + (scrolls ? ' [scrollable]' : '');
    if (isWidget && isSecret(el) && /** @type {HTMLInputElement} */ (el).value) states += ' [filled]';
    const value = frameKey ?? clip(valueOf(el, role), MAX_TEXT);
    const place = role === 'iframe' ? contentBox(el) : this.boxes ? box : null;
    /** @type {Row} */
    const line = [
      at.depth,
      role,
      name,
      0,
      states,
      value,
      place && [place.x, place.y, place.width, place.height],
      marked,
    ];
    this.endText(at.depth);
    this.rows.push(line);
    if (box) {
      noteBox(shown, box);
      this.sightings.push({ el, key: keyOf(el, role, name), id: 0, line });
    }
    if (el instanceof HTMLSelectElement) this.options(el, at.depth + 1, role === 'listbox');

    // Text that the name or the value already gives is not repeated.
    const renamed = el.hasAttribute('aria-label') && !name.toLowerCase().includes(tidy(el.textContent).toLowerCase());
    const told =
      (byContent && !name.endsWith('…') && !renamed) || value !== '' || isEditingHost(el) || el.localName === 'svg';
    const inControl = at.inControl || (isWidget && role !== 'listbox') || (clickable && isLeaf);
    const mayWrap = role === 'generic' && !name && !marked && !scrolls && !el.hasAttribute('draggable');
    const wraps = mayWrap ? this.rows.length - 1 : undefined;
    return { depth: at.depth + 1, muted: told || (at.muted && !isWidget), cursor, inControl, wraps };
  }

  /** A drop-down's options are chosen by text, so they need no refs.
   * @param {HTMLSelectElement} select @param {number} depth @param {boolean} withRefs */
  options(select, depth, withRefs) {
    const options = [...select.options].filter((option) => !option.hidden);
    for (const el of options.slice(0, MAX_OPTIONS)) {
      /** @type {Row} */
      const line = [depth, 'option', tidy(el.label), 0, statesOf(el, 'option'), '', null, false];
      this.rows.push(line);
      if (withRefs) this.sightings.push({ el, key: `option ${el.label}`, id: 0, line });
    }
    const more = options.length - MAX_OPTIONS;
    if (more > 0) this.rows.push([depth, 'text', '', 0, '', `… ${more} more options`, null, false]);
  }
}

let lastWalkMs = Infinity;

/** Whether a walk in vain would cost about as little as a round trip saves. */
export const isQuickToWalk = () => lastWalkMs < QUICK_MS;

/** Marked elements get a row and an id even where they would have none.
 * @param {Element[]} marked @param {boolean} [boxes] */
export function walk(marked, boxes = false) {
  const began = performance.now();
  const pass = new Walk(new Set(marked), boxes);
  if (document.documentElement) {
    pass.element(document.body ?? document.documentElement, {
      depth: 0,
      muted: false,
      cursor: 'auto',
      inControl: false,
    });
  }
  pass.endText(0);
  identify(pass.sightings);
  for (const { line, id } of pass.sightings) line[3] = id;
  const idOf = new Map(marked.length ? pass.sightings.map(({ el, id }) => [el, id]) : []);
  const ids = marked.map((el) => idOf.get(el) ?? 0);
  lastWalkMs = performance.now() - began;
  return { epoch: EPOCH, ids, rows: pass.rows, cut: pass.rows.length >= MAX_ROWS };
}
