// An element's visible content as text or as HTML, through shadow roots.

import { UNRENDERED_TAGS, eachChild, shadowOf, styleOf, words } from '../base/dom.js';
import { unclobbered } from '../base/forms.js';
import { isSecret } from '../base/secrets.js';
import { hidesText } from '../base/unseen.js';

const TEXTLESS_TAGS = words('iframe frame video audio canvas object select textarea');
const KEPT_TAGS = words(
  'a b blockquote br caption code dd del dl dt em figcaption h1 h2 h3 h4 h5 h6 hr i img li ol p pre s strong ' +
    'sub sup table tbody td tfoot th thead tr ul',
);
const VOID_TAGS = words('area base br col embed hr img input link meta source track wbr');
/** Deeper markup is flattened, so that whoever parses it cannot run out of stack. */
const MAX_TAG_DEPTH = 60;

/** @param {Element} el The style, unless nothing of it is shown. */
function shownStyle(el) {
  if (UNRENDERED_TAGS.has(el.localName)) return null;
  const style = styleOf(el);
  return style.display === 'none' ? null : style;
}

/** @typedef {(el: Element) => string | undefined} Override Gives what stands for an element, where the caller knows better. */

/** Like `innerText`. @param {Element} root @param {{paragraphGap?: number, skip?: string, override?: Override}} [how] */
export function textOf(root, { paragraphGap = 2, skip = '', override } = {}) {
  /** @type {string[]} */
  const parts = [];
  let [breaks, gap, atLineStart] = [0, '', true];
  /** @param {string} text */
  const put = (text) => {
    if (parts.length) parts.push(breaks ? '\n'.repeat(breaks - Number(atLineStart)) : atLineStart ? '' : gap);
    parts.push(text);
    [breaks, gap, atLineStart] = [0, '', text.endsWith('\n')];
  };
  /** @param {string} data */
  const putCollapsed = (data) => {
    const text = data.replace(/[ \t\r\n]+/g, ' ');
    if (text.startsWith(' ')) gap ||= ' ';
    if (text === ' ' || !text) return;
    put(text.replace(/^ | $/g, ''));
    if (text.endsWith(' ')) gap = ' ';
  };
  /** @param {Element} el */
  const visit = (el) => {
    const style = shownStyle(el);
    if (!style || (skip && el !== root && el.matches(skip))) return;
    if (el.localName === 'br') return put('\n');
    const display = style.display;
    const flows = /^(inline|contents|table-cell|ruby)/.test(display);
    const around = flows ? 0 : /^(p|h[1-6])$/.test(el.localName) ? paragraphGap : 1;
    breaks = Math.max(breaks, around);
    const visible = style.visibility === 'visible';
    const keepsSpaces = style.whiteSpace.startsWith('pre') || style.whiteSpace === 'break-spaces';
    const own =
      override?.(el) ??
      (el instanceof HTMLTextAreaElement && !isSecret(el) && !hidesText(el, el.value) ? el.value : undefined);
    if (own && visible) put(own);
    if (own === undefined && !TEXTLESS_TAGS.has(el.localName) && style.contentVisibility !== 'hidden') {
      eachChild(el, (child) => {
        if (child instanceof Element) visit(child);
        else if (visible && child instanceof Text && child.data && !hidesText(el, child.data))
          (keepsSpaces ? put : putCollapsed)(child.data);
      });
    }
    breaks = Math.max(breaks, around);
    if (display === 'table-cell') gap = '\t';
  };
  visit(root);
  return parts.join('');
}

/** @param {string} text */
export const escapeHtml = (text) =>
  text.replace(/[&<>"]/g, (sign) => ({ '&': '&amp;', '<': '&lt;', '>': '&gt;' })[sign] ?? '&quot;');

/** Visible structure only: no scripts, styles, classes or wrappers. @param {Element} root @param {string} skip @param {Override} override */
export function cleanHtml(root, skip, override) {
  /** @param {Element} el @param {number} depth @returns {string} */
  const visit = (el, depth) => {
    const style = shownStyle(el);
    if (!style || (skip && el !== root && el.matches(skip))) return '';
    const own = override(el);
    if (own !== undefined || TEXTLESS_TAGS.has(el.localName)) return own ?? '';
    const flows = /^(inline|contents)/.test(style.display);
    const tag = depth >= MAX_TAG_DEPTH ? '' : KEPT_TAGS.has(el.localName) ? el.localName : flows ? '' : 'div';
    const visible = style.visibility === 'visible';
    const keepsSpaces = style.whiteSpace.startsWith('pre');
    let [inner, blocks, texts] = ['', 0, 0];
    eachChild(el, (child) => {
      if (child instanceof Text && visible && !hidesText(el, child.data)) {
        inner += escapeHtml(keepsSpaces ? child.data : child.data.replace(/[ \t\r\n]+/g, ' '));
        texts += Number(child.data.trim() !== '');
      } else if (child instanceof Element) {
        // A lone wrapper is left out, so it adds no depth.
        const part = visit(child, depth + Number(tag !== '' && (tag !== 'div' || el.childElementCount > 1)));
        if (/^<(div|p|ul|ol|table|h\d|pre)>/.test(part)) blocks++;
        else if (part) texts++;
        inner += part;
      }
    });
    if (el instanceof HTMLImageElement) {
      const src = el.src.startsWith('data:') ? '' : el.src;
      return visible && (src || el.alt) ? `<img src="${escapeHtml(src)}" alt="${escapeHtml(el.alt)}">` : '';
    }
    if (VOID_TAGS.has(tag)) return `<${tag}>`;
    if (!tag || (tag === 'div' && blocks && !texts)) return flows ? inner : `${inner} `;
    if (!inner.trim() && tag !== 'td' && tag !== 'th') return flows ? inner : '';
    const href = el instanceof HTMLAnchorElement && el.href ? ` href="${escapeHtml(el.href)}"` : '';
    return `<${tag}${href}>${inner}</${tag}>`;
  };
  return visit(root, 0).trim();
}

/** The markup as it is, with shadow roots and without the values of secret fields. @param {Node} node @returns {string} */
export function rawHtml(node) {
  if (node instanceof Comment) return `<!--${node.data}-->`;
  if (node instanceof Text)
    return /^(script|style)$/.test(unclobbered(node.parentElement)?.localName ?? '')
      ? node.data
      : escapeHtml(node.data);
  const inner = [...(node instanceof HTMLTemplateElement ? node.content : node).childNodes]
    .map(unclobbered)
    .map(rawHtml)
    .join('');
  if (!(node instanceof Element)) return inner;
  const secret = isSecret(node);
  const kept = [...node.attributes].filter(({ name }) => !secret || name !== 'value');
  const open = `<${node.localName}${kept.map(({ name, value }) => ` ${name}="${escapeHtml(value)}"`).join('')}>`;
  if (VOID_TAGS.has(node.localName)) return open;
  const root = shadowOf(node);
  const shadow = root ? `<template shadowrootmode="${root.mode}">${rawHtml(root)}</template>` : '';
  return `${open}${shadow}${secret ? '' : inner}</${node.localName}>`;
}
