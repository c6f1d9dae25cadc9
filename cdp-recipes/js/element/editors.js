// An editor's whole document. A code editor draws only the lines in view, so reading its elements gives a part.
//
// There are three ways, tried in this order: its model, where `standalone/editor-models.js` knows how to reach it;
// the copy that it makes of everything; and scrolling through it.

import { closestOf, focusedElement, isScrollable, tidy } from '../base/dom.js';
import { mainWorld } from '../base/driver.js';
import { isEditingHost } from '../base/roles.js';
import { nextFrame } from '../page/pace.js';
import { textOf } from './content.js';

/** The root elements of CodeMirror 6 and 5, Ace and Monaco, and the field of each that takes the keys. */
const CODE_EDITORS = '.cm-editor,.CodeMirror,.ace_editor,.monaco-editor[role=code]';
const CODE_EDITOR_INPUTS = '.cm-content,.CodeMirror textarea,.ace_text-input,.native-edit-context,.inputarea';
/** Where those that have a hidden field draw their lines, as the terminal xterm.js does, and the numbers beside them. */
const DRAWN_LINES = '.CodeMirror-code,.ace_text-layer,.view-lines,.xterm-rows[aria-hidden]';
const GUTTERS = '.CodeMirror-gutter-wrapper,.ace_gutter,.cm-gutters';
const SCROLL_LIMIT_MS = 5000;
/** An empty block of this height stands for lines that are not drawn. */
const MIN_GAP = 60;

/** @param {Element} el */
export const codeEditorAround = (el) => (el.matches(CODE_EDITOR_INPUTS) ? el.closest(CODE_EDITORS) : null);

/** @param {EventTarget | null} target */
const isInCodeEditor = (target) => target instanceof Element && codeEditorAround(target) !== null;

export const hasCodeEditor = () => document.querySelector(CODE_EDITORS) !== null;

/** Whether it only draws what a code editor's field stands for. @param {Element} el */
export const isEditorsDrawing = (el) =>
  el.hasAttribute('class') && el.matches(`${DRAWN_LINES},${GUTTERS},.ace_scroller`);

/** Undefined for a field that draws its own. @param {Element} field */
export function linesInView(field) {
  const root = codeEditorAround(field) ?? (field.localName === 'textarea' ? field.closest('.xterm') : null);
  const lines = root?.querySelector(DRAWN_LINES)?.children;
  const top = (/** @type {Element} */ line) => line.getBoundingClientRect().top;
  const sorted = lines && [...lines].sort((one, other) => top(one) - top(other));
  return sorted
    ?.map((line) =>
      textOf(line, { skip: GUTTERS })
        .replace(/[\u200b\n]/g, '')
        .replaceAll('\u00a0', ' '),
    )
    .join('\n')
    .trimEnd();
}

/** @param {Element} el */
const isGap = (el) => !el.firstChild && el.getBoundingClientRect().height >= MIN_GAP && el.localName === 'div';

/** @param {Element} el */
const hasGaps = (el) => isEditingHost(el) && el.childElementCount > 1 && [...el.children].some(isGap);

/** Whether a field may show less than its document. @param {Element} field */
export const isDrawnInPart = (field) => hasGaps(field) || (!field.matches('.cm-content') && !!codeEditorAround(field));

/** The fields of the editors that need more than their elements to be read. @param {Element} root */
export function editorsIn(root) {
  const around = closestOf(root, (el) => el.matches(CODE_EDITORS) || isEditingHost(el));
  const isWholeEditor = around && (around === root || !root.matches('.cm-line,.view-line,.ace_line,p,li'));
  const scope = isWholeEditor ? around : root;
  const fields = [scope, ...scope.querySelectorAll(`${CODE_EDITOR_INPUTS},[contenteditable]`)];
  return fields.filter((el) => (codeEditorAround(el)?.checkVisibility() ?? false) || hasGaps(el));
}

let toldText = '';
mainWorld.answer('abb:editor-text', (text) => ((toldText = text), true));

/** Gives whether the editor's model took it. @param {Element} field @param {number} from @param {number} to */
export function selectInModel(field, from, to) {
  const root = codeEditorAround(field);
  return root !== null && mainWorld.ask('abb:editor-select', JSON.stringify([from, to]), root);
}

/** Monaco's model is out of reach. Its own keys select everything and take that back, and it all happens within one
 * task, so nothing is drawn meanwhile and no key of the person's comes between. @param {HTMLElement} field */
function copyOfMonaco(field) {
  const holder = /** @type {HTMLElement | null} */ (focusedElement());
  const mac = navigator.platform.startsWith('Mac');
  /** @param {string} key */
  const press = (key) => {
    const stroke = { key, code: `Key${key.toUpperCase()}`, keyCode: key.toUpperCase().charCodeAt(0) };
    const init = { ...stroke, ctrlKey: !mac, metaKey: mac, bubbles: true, cancelable: true };
    return !field.dispatchEvent(new KeyboardEvent('keydown', init));
  };
  const copy = () => {
    const event = new ClipboardEvent('copy', { clipboardData: new DataTransfer(), cancelable: true });
    field.dispatchEvent(event);
    const isOfNothing = event.clipboardData?.getData('vscode-editor-data').includes('"isFromEmptySelection":true');
    return isOfNothing ? '' : (event.clipboardData?.getData('text/plain') ?? '');
  };
  // The rest of the page must not hear that it lost the focus: a menu would close. Another Monaco must, or it takes the keys.
  const quiet = new AbortController();
  for (const type of ['focus', 'blur', 'focusin', 'focusout', 'change']) {
    const hush = (/** @type {Event} */ event) =>
      void (isInCodeEditor(event.target) || event.stopImmediatePropagation());
    addEventListener(type, hush, { capture: true, signal: quiet.signal });
  }
  /** A page that lacks the window's focus is told nothing by the browser. @param {Element | null} el @param {string} type */
  const tell = (el, type) =>
    void (isInCodeEditor(el) && !document.hasFocus() && el?.dispatchEvent(new FocusEvent(type)));
  /** @param {HTMLElement | null} from @param {HTMLElement | null} to */
  const move = (from, to) => {
    if (from === to) return;
    from?.blur();
    tell(from, 'blur');
    to?.focus({ preventScroll: true });
    tell(to, 'focus');
  };
  try {
    move(holder, field);
    const selected = copy();
    if (!press('a')) return undefined;
    const text = copy();
    if (text !== selected) press('u');
    return text || !tidy(linesInView(field)) ? text.replace(/\r\n/g, '\n') : undefined;
  } finally {
    move(field, holder);
    quiet.abort();
  }
}

/** Undefined where only scrolling could tell. @param {Element} field */
export function modelText(field) {
  const root = codeEditorAround(field);
  if (root && mainWorld.ask('abb:editor-read', '', root)) return toldText;
  return root?.matches('.monaco-editor') && field instanceof HTMLElement ? copyOfMonaco(field) : undefined;
}

/** @param {Element} field */
async function scrollThrough(field) {
  const area = closestOf(field, isScrollable) ?? document.scrollingElement ?? field;
  const [{ scrollTop, scrollLeft }, limit] = [area, performance.now() + SCROLL_LIMIT_MS];
  const drawn = () => [...field.children].filter((el) => !isGap(el) && (el.firstChild || el.matches(':read-write')));
  /** Its distance from the start of the document. @param {Element} line @param {'top' | 'bottom'} edge */
  const offsetOf = (line, edge) => line.getBoundingClientRect()[edge] - field.getBoundingClientRect().top;
  const start = field.getBoundingClientRect().top + scrollTop - Math.max(area.getBoundingClientRect().top, 0);
  /** @param {number} top */
  const scrollTo = (top) => {
    area.scrollTo({ top, left: scrollLeft, behavior: 'instant' });
    // The browser tells of a scroll only with the next frame.
    (area === document.scrollingElement ? document : area).dispatchEvent(new Event('scroll'));
  };
  const lines = [];
  let [reached, waited, isWhole] = [0, 0, false];
  while (!isWhole && waited < 10 && performance.now() < limit) {
    scrollTo(start + reached);
    const next = drawn().filter((line) => offsetOf(line, 'top') > reached - 3);
    if (!next.length || offsetOf(next[0], 'top') - reached >= MIN_GAP / 2) {
      waited++;
      await nextFrame();
      continue;
    }
    const last = next[next.length - 1];
    lines.push(...next.map((line) => textOf(line).replace(/\n$/, '')));
    [reached, waited, isWhole] = [offsetOf(last, 'bottom'), 0, !last.nextElementSibling];
  }
  scrollTo(scrollTop);
  return { text: lines.join('\n'), isWhole };
}

/** @param {Element} field @returns {Promise<{text: string, isWhole: boolean}>} */
export async function documentOf(field) {
  const text = modelText(field);
  if (text !== undefined) return { text, isWhole: true };
  if (hasGaps(field)) return scrollThrough(field);
  return { text: linesInView(field) ?? textOf(field, { paragraphGap: 1 }), isWhole: !isDrawnInPart(field) };
}
