// Finds a text in a field's whole document, and selects it so that typing replaces it.

import { Refusal, clip, closestOf, eachChild, isScrollable, styleOf } from '../../base/dom.js';
import { describe } from '../../base/names.js';
import { isSecret } from '../../base/secrets.js';
import { codeEditorAround, isDrawnInPart, selectInModel } from '../../element/editors.js';
import { resolveCurrent } from '../../element/successor.js';
import { nextFrame } from '../../page/pace.js';
import { readField } from './fields.js';

/** Editors put hard spaces in place of some plain ones. @param {string} text */
const withPlainSpaces = (text) => text.replaceAll('\u00a0', ' ');

/** The range of a text among an editor's elements, where line breaks lie between blocks.
 * @param {Element} host @param {string} wanted */
function rangeOf(host, wanted) {
  /** @type {{node: Text, at: number}[]} */
  const runs = [];
  let text = '';
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) {
      runs.push({ node, at: text.length });
      text += node.data;
    } else if (node instanceof Element && styleOf(node).display !== 'none') {
      const breaks = node.localName === 'br' || !/^(inline|contents)/.test(styleOf(node).display);
      if (breaks) text += '\n';
      eachChild(node, visit);
      if (breaks) text += '\n';
    }
  };
  visit(host);
  const pattern = wanted.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\s+/g, '\\s+');
  const exact = withPlainSpaces(text).indexOf(wanted);
  const found = exact < 0 ? new RegExp(pattern).exec(text) : { index: exact, 0: wanted };
  const [from, to] = found ? [found.index, found.index + found[0].length] : [-1, -1];
  const [first, last] = [runs.find(({ node, at }) => at + node.length > from), runs.findLast(({ at }) => at < to)];
  if (!found || !first || !last) return null;
  const range = new Range();
  range.setStart(first.node, Math.max(from - first.at, 0));
  range.setEnd(last.node, Math.min(to - last.at, last.node.length));
  return range;
}

/** Gives the document before and after the text. Where that could not be `selected`, the caller must replace it all.
 * @param {{handle: import('../../element/locate.js').Handle, text: string}} request */
export async function selectText({ handle, text }) {
  const el = resolveCurrent(handle);
  const { value } = await readField({ handle });
  const [whole, wanted] = [withPlainSpaces(value), withPlainSpaces(text)];
  const from = whole.indexOf(wanted);
  const quoted = JSON.stringify(clip(text, 80));
  if (isSecret(el)) throw new Refusal('not_editable', `${describe(el)} holds a secret, which cannot be searched.`);
  if (from < 0) throw new Refusal('no_text_matched', `${describe(el)} does not hold ${quoted}.`);
  if (whole.includes(wanted, from + 1)) {
    const count = Math.max(whole.split(wanted).length - 1, 2);
    throw new Refusal('ambiguous_text', `${describe(el)} holds ${quoted} ${count} times.`, { count });
  }
  const to = from + wanted.length;
  const around = { head: value.slice(0, from), tail: value.slice(to) };
  if (el instanceof HTMLElement && el.isContentEditable && !codeEditorAround(el)?.matches('.CodeMirror')) {
    if (selectInModel(el, from, to)) return { ...around, selected: true };
    if (isDrawnInPart(el) && !rangeOf(el, wanted)) {
      const area = closestOf(el, isScrollable);
      const share = around.head.split('\n').length / whole.split('\n').length;
      area?.scrollTo({ top: area.scrollHeight * share - area.clientHeight / 2, behavior: 'instant' });
      await nextFrame();
    }
    const range = rangeOf(el, wanted);
    if (!range) throw new Refusal('not_editable', `${quoted} could not be selected in ${describe(el)}.`);
    getSelection()?.setBaseAndExtent(range.startContainer, range.startOffset, range.endContainer, range.endOffset);
    // An editor hears of a selection a moment later.
    await nextFrame();
    return { ...around, selected: true };
  }
  if (codeEditorAround(el)) return { ...around, selected: selectInModel(el, from, to) };
  const field = /** @type {HTMLInputElement} */ (el);
  if (field.value !== value) throw new Refusal('unsupported', `The whole text of ${describe(el)} cannot be read.`);
  if (field.selectionStart !== null) field.setSelectionRange(from, to);
  return { ...around, selected: field.selectionStart !== null };
}
