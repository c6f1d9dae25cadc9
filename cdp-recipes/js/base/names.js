// Accessible names and values.

import { UNRENDERED_TAGS, clip, eachChild, labelsOf, referenced, styleOf, tagOf, tidy, words } from './dom.js';
import { nativeNode } from './forms.js';
import { roleOf } from './roles.js';
import { isSecret } from './secrets.js';
import { hidesText } from './unseen.js';

export const NAMED_BY_CONTENT = words(
  'button link checkbox radio switch option menuitem menuitemcheckbox menuitemradio tab treeitem heading tooltip',
);
const VALUED_ROLES = words('textbox searchbox combobox slider spinbutton progressbar meter');
const NAMED_BY_ATTRIBUTES_ONLY = words('p li ul ol tr td dt dd');
const CAPTIONS = new Map([
  ['fieldset', 'legend'],
  ['table', 'caption'],
  ['figure', 'figcaption'],
  ['svg', 'title'],
]);

/** @typedef {{subject: Element, hiddenToo?: boolean, followed?: boolean}} Naming */

/** Text that CSS puts around an element, without the private glyphs of icon fonts.
 * @param {Element} el @param {string} pseudo */
function generatedText(el, pseudo) {
  const content = getComputedStyle(nativeNode(el), pseudo).content;
  const text = /"((?:[^"\\]|\\.)*)"$/.exec(content)?.[1] ?? '';
  return text.replace(/\\(.)/g, '$1').replace(/[\ue000-\uf8ff]/g, '');
}

/** In the letter case that CSS gives it. @param {string} text @param {Element} parent */
function asDrawn(text, parent) {
  const transform = text.trim() && styleOf(parent).textTransform;
  if (transform === 'capitalize') return text.replace(/(?<![\p{L}\p{N}'’])\p{L}/gu, (letter) => letter.toUpperCase());
  return transform === 'uppercase' ? text.toUpperCase() : transform === 'lowercase' ? text.toLowerCase() : text;
}

/** @param {Element} el @param {Naming} naming */
function contentText(el, naming) {
  let text = '';
  eachChild(el, (child) => {
    if (child instanceof Text) {
      if (naming.hiddenToo || !hidesText(el, child.data)) text += asDrawn(child.data, el);
    } else if (child instanceof Element && child !== naming.subject && !UNRENDERED_TAGS.has(child.localName)) {
      const { display, visibility } = styleOf(child);
      const hidden = display === 'none' || visibility !== 'visible' || child.getAttribute('aria-hidden') === 'true';
      if (hidden && !naming.hiddenToo) return;
      const role = roleOf(child);
      // A tree item's name stops at its subtree.
      if (/^(menu|tree)$/.test(role) || (role === 'group' && child.localName !== 'details')) return;
      const part = VALUED_ROLES.has(role) ? valueOf(child, role) : nameWithin(child, naming, true);
      const flows = (display === 'inline' || display === 'contents') && !/^(br|img|svg)$/.test(child.localName);
      text += flows ? part : ` ${part} `;
    }
  });
  // Asking for generated text is slow, and it matters where it is all there is.
  return tidy(text) ? text : generatedText(el, '::before') + text + generatedText(el, '::after');
}

/** @param {Element} el @param {Naming} naming */
function nativeName(el, naming) {
  const labels = el === naming.subject && el.localName !== 'a' ? labelsOf(el) : [];
  const labelled = tidy(labels.map((label) => nameWithin(label, naming, true)).join(' '));
  if (labelled) return labelled;
  if (el instanceof HTMLInputElement) {
    if (el.type === 'image') return el.alt || el.value || el.title || 'Submit';
    if (el.type === 'file') return el.title || (el.multiple ? 'Choose Files' : 'Choose File');
    if (!/^(button|submit|reset)$/.test(el.type)) return '';
    return el.getAttribute('value') ?? { submit: 'Submit', reset: 'Reset' }[el.type] ?? '';
  }
  if (el instanceof HTMLImageElement || el instanceof HTMLAreaElement) return el.alt;
  if (el instanceof HTMLOptionElement || el instanceof HTMLOptGroupElement) return el.label;
  const captionTag = CAPTIONS.get(el.localName);
  return captionTag ? tidy(el.querySelector(`:scope > ${captionTag}`)?.textContent) : '';
}

/** @param {Element} el @param {Naming} naming @param {boolean} fromContent @returns {string} */
function nameWithin(el, naming, fromContent) {
  const sources = naming.followed ? [] : referenced(el, 'aria-labelledby');
  const parts = sources.map((source) => {
    const role = source === el ? '' : roleOf(source);
    if (VALUED_ROLES.has(role)) return valueOf(source, role);
    const byContent = source !== el || !VALUED_ROLES.has(roleOf(el));
    return nameWithin(source, { ...naming, followed: true, hiddenToo: !source.checkVisibility() }, byContent);
  });
  const stated = tidy(parts.join(' ')) || tidy(el.getAttribute('aria-label')) || nativeName(el, naming);
  if (stated) return stated;
  const content = fromContent ? contentText(el, naming) : '';
  if (tidy(content)) return content;
  return el.getAttribute('title') || el.getAttribute('placeholder') || el.getAttribute('aria-placeholder') || content;
}

/** @param {Element} el @param {string} role @param {boolean} [fromContent] */
export function nameOf(el, role, fromContent = NAMED_BY_CONTENT.has(role)) {
  if (!fromContent && NAMED_BY_ATTRIBUTES_ONLY.has(el.localName) && !el.hasAttributes()) return '';
  return clip(tidy(nameWithin(el, { subject: el }, fromContent)), 300);
}

/** What a control holds. A secret gives nothing. @param {Element} el @param {string} role @returns {string} */
export function valueOf(el, role) {
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => option.label).join(', ');
  if (el instanceof HTMLInputElement && el.type === 'file')
    return [...(el.files ?? [])].map((file) => file.name).join(', ');
  if (!VALUED_ROLES.has(role) || isSecret(el)) return '';
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)
    return hidesText(el, el.value) ? '' : el.value;
  if (el instanceof HTMLProgressElement || el instanceof HTMLMeterElement) return String(el.value);
  const stated = el.getAttribute('aria-valuetext') ?? el.getAttribute('aria-valuenow');
  if (stated !== null) return stated;
  return el instanceof HTMLElement && role === 'textbox' ? el.innerText.trim() : tidy(contentText(el, { subject: el }));
}

/** For messages: `button "Save"`, or `div#banner "We use cookies"`. @param {Element} el */
export function describe(el) {
  const role = roleOf(el);
  const name = clip(nameOf(el, role, !VALUED_ROLES.has(role) && el !== document.body), 80);
  const kind = NAMED_BY_CONTENT.has(role) || VALUED_ROLES.has(role) ? role : tagOf(el);
  return name ? `${kind} ${JSON.stringify(name)}` : kind;
}
