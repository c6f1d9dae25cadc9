// One pass over the page that lists what a person sees. Pruning and rendering are the caller's.

import {
  UNRENDERED_TAGS,
  boxOf,
  clip,
  eachChild,
  focusedElement,
  isWithin,
  isScrollable,
  isShown,
  labelsOf,
  shadowOf,
  styleOf,
  tidy,
  words,
} from '../base/dom.js';
import { NAMED_BY_CONTENT, nameOf, valueOf } from '../base/names.js';
import { WIDGET_ROLES, actsAsButton, isEditingHost, roleOf, statesOf } from '../base/roles.js';
import { isSecret } from '../base/secrets.js';
import { areasOf } from '../base/shapes.js';
import { hidesText } from '../base/unseen.js';
import { contentBox, frameKeyOf } from '../page/frames.js';
import { EPOCH, identify } from '../page/identity.js';
import { noteBox } from '../page/positions.js';
import { hasCodeEditor, isDrawnInPart, isEditorsDrawing, linesInView } from './editors.js';
import { hintFor, needsHint } from './hints.js';
import { frontModal, isOnTop } from './modal.js';
import { holdsItems, invitesPointer, isListening } from './pointer.js';
import { isInSight, selectionIn } from './sight.js';
import { isPopupRow, popupOf } from './suggestions.js';
import { Arrangement, spanOf } from './tables.js';

/**
 * @typedef {[depth: number, role: string, name: string, id: number, states: string, value: string,
 *   box: number[] | null, marked: number, hint?: string, presses?: boolean]} Row A frame's value is its key.
 *   `marked` is 0, or 1 more than the rank of a hit.
 * @typedef {boolean | 'inSight'} Boxes Whose places to give: nobody's, all, or those of what is not cut off or covered.
 * @typedef {{depth: number, muted: boolean, cursor: string, inControl: boolean, inPopup?: boolean, wraps?: number}} Position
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
  /** @param {Map<Element, number>} marked @param {Boxes} boxes */
  constructor(marked, boxes) {
    this.focused = focusedElement();
    this.popup = popupOf(this.focused);
    this.modal = frontModal();
    /** @type {Row[]} Those of the modal, and of what lies over it. */
    this.front = [];
    this.isInFront = false;
    this.tables = new Arrangement();
    this.keepsLines = false;
    this.hasCodeEditor = hasCodeEditor();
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
    const hasLines = this.keepsLines && this.text.trim().includes('\n');
    const text = hasLines ? this.text.replace(/^\s*\n|\s+$/g, '') : tidy(this.text);
    [this.text, this.keepsLines] = ['', false];
    if (text) this.plain(depth, 'text', clip(text, MAX_TEXT));
  }

  /** A row that has no element. @param {number} depth @param {string} role @param {string} value */
  plain(depth, role, value, states = '') {
    this.rows.push([depth, role, '', 0, states, value, null, 0]);
  }

  /** @param {Element} parent @param {string} text */
  addText(parent, text) {
    if (hidesText(parent, text)) return;
    this.text += text;
    if (!this.keepsLines && text.includes('\n'))
      this.keepsLines = /^(pre|break-spaces)/.test(styleOf(parent).whiteSpace);
  }

  /** @param {Element} el @param {Position} at @param {boolean} visible */
  children(el, at, visible) {
    const hasText = visible && !at.muted;
    // Most elements hold text alone, which can be read without an object for each of its nodes.
    if (
      !el.firstElementChild &&
      !this.tables.cells.has(el) &&
      !shadowOf(el) &&
      !SHOWS_OTHER_CHILDREN.has(el.localName)
    ) {
      if (hasText) this.addText(el, el.textContent ?? '');
      return;
    }
    if (this.nesting >= MAX_NESTING) {
      this.endText(at.depth);
      return this.plain(at.depth, 'text', `(Elements nested over ${MAX_NESTING} deep are left out.)`);
    }
    this.nesting++;
    const places = this.tables.cells.get(el);
    for (const [cell, isOwn] of places ?? []) {
      if (cell && isOwn) this.element(cell, at);
      // A cell of an earlier row reaches down here, and without it the rest would move a column.
      else this.plain(at.depth, 'cell', clip(tidy(cell?.textContent), 80), cell ? ' [merged]' : '');
    }
    if (!places) {
      eachChild(el, (child) => {
        if (child instanceof Element) this.element(child, at);
        else if (hasText && child instanceof Text) this.addText(el, child.data);
      });
    }
    this.nesting--;
  }

  /** Sets the rows of an element apart that lies in front while a modal is open. @param {Element} el @param {Position} at */
  inFront(el, at) {
    this.endText(at.depth);
    const from = this.rows.length;
    this.isInFront = true;
    this.element(el, { ...at, depth: 0 });
    this.endText(0);
    this.isInFront = false;
    this.front = this.front.concat(this.rows.splice(from));
  }

  /** The modal, or a list or a toast that floats over it. @param {Element} el @param {CSSStyleDeclaration} style */
  liesInFront(el, style) {
    if (!this.modal || this.isInFront) return false;
    return el === this.modal || (/fixed|absolute/.test(style.position) && !isWithin(this.modal, el) && isOnTop(el));
  }

  /** A person deals with a modal first. @returns {Row[]} */
  rowsInOrder() {
    if (!this.front.length || !this.rows.length) return this.front.concat(this.rows);
    return [...this.front, [0, 'separator', '', 0, ' [behind the modal]', '', null, 0], ...this.rows];
  }

  /** @param {Element} el @param {Position} at */
  element(el, at) {
    const tag = el.localName;
    if (UNRENDERED_TAGS.has(tag) || tag === 'area' || this.rows.length >= MAX_ROWS) return;
    const style = styleOf(el);
    const display = style.display;
    const marked = this.marked.has(el);
    const isBare = PHRASE_TAGS.has(tag) && !marked && el.getAttributeNames().every((name) => name === 'class');
    if (display === 'none' || (!isBare && el.hasAttributes() && !marked && this.hides(el))) return;
    if (this.tables.joined.has(el)) return;
    if (this.liesInFront(el, style)) return this.inFront(el, at);
    if (el === this.popup) at = { ...at, inPopup: true };
    if (!isBare) this.tables.note(el);
    const visible = style.visibility === 'visible';
    const cursor = style.cursor;
    const flows = (display === 'inline' || display === 'contents') && tag !== 'br';
    // Most of a long page is such phrases, which need none of the questions below.
    if (isBare && flows && cursor === at.cursor && !isListening(el)) return this.children(el, at, visible);
    // The labels of a drawing lie apart.
    if (!flows || tag === 'text') this.endText(at.depth);

    const inner =
      (visible && this.node(el, style, cursor, flows, at)) || (cursor === at.cursor ? at : { ...at, cursor });
    if (!WITHOUT_CHILDREN.has(tag) && (flows || style.contentVisibility !== 'hidden'))
      this.children(el, inner, visible);
    if (visible && el instanceof HTMLImageElement) {
      for (const area of areasOf(el)) this.node(area, style, cursor, true, inner);
    }
    if (!flows || inner.depth !== at.depth) this.endText(inner.depth);
    if (inner.wraps !== undefined && inner.depth !== at.depth) this.unwrap(inner.wraps);
  }

  /** Takes back the row of a clickable that only wraps a widget, which is the thing to act on. @param {number} first */
  unwrap(first) {
    if (this.rows.length - first > MAX_WRAPPED) return;
    const inside = this.rows.slice(first + 1);
    const isDecoration = (/** @type {Row} */ row) => row[1] === 'text' && !/[\p{L}\p{N}]/u.test(row[5]);
    const name = this.rows[first][2];
    /** @param {Row} row */
    const isWrapped = (row) =>
      name ? meant.length === 1 && row[2] === name && WIDGET_ROLES.has(row[1]) : WRAPPED_ROLES.has(row[1]);
    const meant = inside.filter((row) => !isDecoration(row));
    if (!meant.length || !meant.every(isWrapped)) return;
    const [line] = this.rows.splice(first, 1);
    for (const row of inside) row[0]--;
    this.sightings.splice(
      this.sightings.findLastIndex((each) => each.line === line),
      1,
    );
  }

  /** @param {Element} el */
  hides(el) {
    if (this.hasCodeEditor && isEditorsDrawing(el)) return true;
    if (el.getAttribute('aria-hidden') !== 'true' && !el.hasAttribute('inert')) return false;
    return ![...this.marked.keys()].some((each) => isWithin(each, el));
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
    const clickable =
      !isWidget && (invitesPointer(el, cursor, at) || (!!at.inPopup && !at.inControl && isPopupRow(el)));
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
    const isLeaf =
      (clickable || marked) &&
      !scrolls &&
      el.childElementCount < 3 &&
      tidy(el.textContent).length <= 80 &&
      !holdsItems(el);
    const byContent = NAMED_BY_CONTENT.has(role) || (isLeaf && !isWidget);
    const name = nameOf(el, role, byContent);
    if (!hasRef && !name && ONLY_IF_NAMED.has(role)) return null;

    role ||= 'generic';
    let states = statesOf(el, role) + (scrolls ? ' [scrollable]' : '');
    if (isWidget && isSecret(el) && /** @type {HTMLInputElement} */ (el).value) states += ' [filled]';
    const value = frameKey ?? clip((role === 'textbox' ? linesInView(el) : undefined) ?? valueOf(el, role), MAX_TEXT);
    if (el === this.focused && linesInView(el) === undefined) states += selectionIn(el);
    if (role === 'textbox' && isDrawnInPart(el)) states += ' [lines in view only: use read]';
    if (/cell$|header$/.test(role) && spanOf(el, 'col') > 1) states += ` [colspan=${spanOf(el, 'col')}]`;
    const isPlaced = box && (this.boxes === 'inSight' ? isInSight(shown, box) : this.boxes);
    const place = role === 'iframe' ? contentBox(el) : isPlaced ? box : null;
    const rank = this.marked.get(el) ?? -1;
    /** @type {Row} */
    const line = [
      at.depth,
      role,
      name,
      0,
      states,
      value,
      place && [place.x, place.y, place.width, place.height],
      rank + 1,
    ];
    if (isWidget || clickable) {
      const hint = needsHint(el, role, name) ? hintFor(el) : '';
      const presses = (name || hint) !== '' && actsAsButton(el, role, name);
      if (hint || presses) line.push(hint, presses);
    }
    this.endText(at.depth);
    this.rows.push(line);
    if (box) {
      noteBox(shown, box);
      this.sightings.push({ el, key: keyOf(el, role, name), id: 0, line });
    }
    if (el instanceof HTMLSelectElement) this.options(el, at.depth + 1, role === 'listbox');

    // Text that the name or the value already gives is not repeated.
    const renamed =
      el.matches('[aria-label],[aria-labelledby]') && !name.toLowerCase().includes(tidy(el.textContent).toLowerCase());
    const told =
      (byContent && !name.endsWith('…') && !renamed) ||
      value !== '' ||
      isEditingHost(el) ||
      (el.localName === 'svg' && !el.querySelector('text'));
    const inControl = at.inControl || (isWidget && role !== 'listbox') || (clickable && isLeaf);
    const mayWrap = role === 'generic' && !marked && !scrolls && !el.hasAttribute('draggable');
    const wraps = mayWrap ? this.rows.length - 1 : undefined;
    return {
      depth: at.depth + 1,
      muted: told || (at.muted && !hasRef),
      cursor,
      inControl,
      inPopup: at.inPopup,
      wraps,
    };
  }

  /** A drop-down's options are chosen by text, so they need no refs.
   * @param {HTMLSelectElement} select @param {number} depth @param {boolean} withRefs */
  options(select, depth, withRefs) {
    const options = [...select.options].filter((option) => !option.hidden);
    for (const el of options.slice(0, MAX_OPTIONS)) {
      /** @type {Row} */
      const line = [depth, 'option', tidy(el.label), 0, statesOf(el, 'option'), '', null, 0];
      this.rows.push(line);
      if (withRefs) this.sightings.push({ el, key: `option ${el.label}`, id: 0, line });
    }
    const more = options.length - MAX_OPTIONS;
    if (more > 0) this.plain(depth, 'text', `… ${more} more options`);
  }
}

let lastWalkMs = Infinity;

/** Whether a walk in vain would cost about as little as a round trip saves. */
export const isQuickToWalk = () => lastWalkMs < QUICK_MS;

/** Marked elements get a row and an id even where they would have none.
 * @param {Element[]} marked @param {Boxes} [boxes] @param {number[]} [ranks] One for each that is marked. */
export function walk(marked, boxes = false, ranks = []) {
  const began = performance.now();
  const pass = new Walk(new Map(marked.map((el, at) => [el, ranks[at] ?? 0])), boxes);
  if (document.documentElement) {
    pass.element(document.body ?? document.documentElement, {
      depth: 0,
      muted: false,
      cursor: 'auto',
      inControl: false,
    });
  }
  pass.endText(0);
  const selected = selectionIn(document.body);
  if (selected) pass.plain(0, 'note', '', selected);
  if (document.contentType === 'application/pdf') pass.plain(0, 'note', 'This is a PDF. `read` gives its text.');
  identify(pass.sightings);
  for (const { line, id } of pass.sightings) line[3] = id;
  const idOf = new Map(marked.length ? pass.sightings.map(({ el, id }) => [el, id]) : []);
  const ids = marked.map((el) => idOf.get(el) ?? 0);
  lastWalkMs = performance.now() - began;
  return { epoch: EPOCH, ids, rows: pass.rowsInOrder(), cut: pass.rows.length >= MAX_ROWS };
}
