// The named values of one record: by a table's headers, by what a card's makers called its parts, or by the caller's CSS.

import { Refusal, allElements, clip, closestOf, isShown, parentOf, styleOf, tidy } from '../../../base/dom.js';
import { isSecret } from '../../../base/secrets.js';
import { textOf } from '../../../element/content.js';
import { wordsIn } from '../../../element/hints.js';
import { queryAll } from '../../../element/locate.js';
import { gridOf } from '../../../element/tables.js';
import { cellText, headOf, headersOf, shownValue } from '../table-text.js';
import { childrenOf, cssKindOf, ownText } from './lists.js';

/**
 * @typedef {[id: string, name: string, value: string | boolean]} Value The id is the same on every page. A link's ends in `@`.
 */

const TITLES = 'h1,h2,h3,h4,h5,h6,[role=heading]';
const MAX_VALUE = 20000;
const MAX_LINKS_A_CELL = 3;
const MAX_CARD_VALUES = 60;
/** These say how a thing looks, and not what it is. */
const UTILITY_CLASS =
  /^(-?[mp][trblxyse]?-|(text|font|bg|border|rounded|flex|grid|col|row|gap|items|justify|leading|line|tw|d|w|h|is|has|css|sc|ng|jsx?)(-(?!.*(title|body|name)$)|$)|Mui)|[:[\d]|ellipsis|^(truncate|block|bold|muted|active|ui|relative|absolute|hidden|content|inner|wrap)$/;
/** There may be any number of these in a record, and they make one value. */
const ONE_OF_MANY = /tag|label|chip|badge|topic|categor/i;

/** A box that stands alone is true or false. @param {string} text */
const asValue = (text) => (text === '[x]' ? true : text === '[ ]' ? false : clip(text, MAX_VALUE));

/** @param {Element} el */
function addressOf(el) {
  const isLink = el instanceof HTMLAnchorElement && !/^(#!?$|javascript:|$)/i.test(el.getAttribute('href') ?? '');
  return isLink ? clip(el.href, MAX_VALUE) : '';
}

/** @param {Element} el */
const addressesIn = (el) => [...new Set([el, ...allElements(el)].map(addressOf).filter(Boolean))];

/** Null for a row that is no record: a header, a total, or a heading across the table.
 * @param {Element} table @param {Element[][]} items @returns {(Value[] | null)[]} */
export function valuesOfRows(table, items) {
  const { parts } = headOf(table);
  const { rows } = gridOf(table, [...parts, ...items]);
  const headers = headersOf(rows.slice(0, parts.length));
  return items.map(([row], at) => {
    const cells = rows[parts.length + at];
    const isAcross = cells.length > 1 && new Set(cells.filter(Boolean)).size <= 1;
    const isHeader = cells.every((cell) => !cell || cell.matches('th:not([scope=row]),[role=columnheader]'));
    if (isAcross || (isHeader && parts.length) || row.matches('thead>*,tfoot>*')) return null;
    return cells.flatMap((cell, column) => {
      const place = cell?.getAttribute('aria-colindex') ?? column + 1;
      const [text, header] = [cellText(cell), headers[column] ?? ''];
      const [id, name] = [`${place} ${header}`, header || `column ${place}`];
      const links = cell?.firstElementChild ? addressesIn(cell).slice(0, MAX_LINKS_A_CELL) : [];
      /** @type {Value[]} */
      const own = cell && (header || text) ? [[id, name, asValue(text)]] : [];
      return own.concat(links.map((address, nth) => [`${id} ${nth}@`, `${name} link`, address]));
    });
  });
}

/** @param {Element} el @param {Element} item */
function nameInCard(el, item) {
  /** @param {Element} part */
  const stated = (part) =>
    tidy(part.getAttribute('itemprop') ?? part.getAttribute('data-field') ?? part.getAttribute('data-label')) ||
    (part.matches(TITLES) && 'title') ||
    wordsIn(part.getAttribute('data-testid') ?? part.getAttribute('name'), 1) ||
    [...part.classList].map((name) => !UTILITY_CLASS.test(name) && wordsIn(name, 1)).find(Boolean) ||
    (part.matches('time,relative-time') && 'time');
  const named = closestOf(el, (part) => part === item || stated(part));
  return (named && named !== item && stated(named)) || 'text';
}

/** @param {Element} item @returns {Value[]} */
export function valuesOfCard(item) {
  /** @type {Map<string, Value>} */
  const values = new Map();
  const addresses = new Set(['']);
  let label = '';
  /** @param {Element} el @param {string} name @param {string} text */
  const put = (el, name, text, end = '') => {
    const kind =
      el === item
        ? ''
        : label && !end
          ? name
          : `${name} ${cssKindOf(parentOf(el) === item ? el : (parentOf(el) ?? el), '')}`;
    const isOneOfMany =
      !end &&
      el !== item &&
      (ONE_OF_MANY.test(name) || closestOf(el, (part) => part === item || part.matches('li')) !== item);
    let nth = 0;
    while (!isOneOfMany && values.has(`${kind} ${nth}${end}`)) nth++;
    const id = `${kind} ${nth}${end}`;
    const earlier = values.get(id)?.[2];
    if (values.size < MAX_CARD_VALUES) values.set(id, [id, name, asValue(earlier ? `${earlier}, ${text}` : text)]);
  };
  /** @param {Element} el @param {string} text */
  const putText = (el, text) => {
    if (!/[\p{L}\p{N}\p{So}]|^\[ \]$/u.test(text)) return;
    if (el.matches('dt') || (/[:：]$/.test(text) && text.length < 30))
      return void (label = text.replace(/\s*[:：]$/, ''));
    put(el, label || nameInCard(el, item), text);
    label = '';
  };
  /** @param {Element} el */
  const putLink = (el) => {
    const address = addressOf(el);
    if (addresses.has(address)) return;
    addresses.add(address);
    const isFirst = addresses.size === 2;
    if (isFirst) values.set('@', ['@', 'link', address]);
    else if (!ONE_OF_MANY.test(nameInCard(el, item))) put(el, `${nameInCard(el, item)} link`, address, '@');
  };
  /** @param {Element} el */
  const visit = (el) => {
    if (styleOf(el).display === 'none' || el.localName === 'svg' || el.getAttribute('aria-hidden') === 'true') return;
    const held = shownValue(el);
    if (held !== undefined)
      return el.matches('[type=hidden],[type=submit],[type=button]') ? undefined : putText(el, held);
    if (el instanceof HTMLImageElement && !el.src.startsWith('data:')) return put(el, 'image', el.src, '@');
    putLink(el);
    const [own, children] = [ownText(el), childrenOf(el)];
    // A search's highlights must not cut a title into parts.
    const isOneText = el.matches(TITLES) || (/[\p{L}\p{N}]/u.test(own) && !/[:：]$/.test(tidy(own)));
    const isPhrase = (/** @type {Element} */ part) =>
      /^(inline|none)$/.test(styleOf(part).display) &&
      !part.matches('img,time,relative-time,input,[itemprop]') &&
      (!part.classList.length ||
        el.matches(`a,${TITLES}`) ||
        part.matches('a,mark,em,[class*=high i],[class*=match i]') ||
        tidy(own).length > 20);
    if (isOneText && children.every(isPhrase)) {
      putText(el, tidy(textOf(el)));
      return allElements(el).forEach(putLink);
    }
    const isSentence = children.length > 0 && tidy(own).length > 40;
    if (styleOf(el).visibility === 'visible') putText(el, tidy(isSentence ? textOf(el) : own));
    children.forEach(visit);
  };
  // The record's own link is that of its title, and not that of its author's picture.
  const title = item.querySelector(
    `:is(${TITLES},[class*=title i]) a[href], a[href]:is([class*=title i],:has(${TITLES}))`,
  );
  if (title) putLink(title);
  visit(item);
  return [...values.values()];
}

/** @param {Element} item @param {Record<string, string>} fields Each is `CSS` or `CSS@attribute`. @returns {Value[]} */
export function valuesByCss(item, fields) {
  return Object.entries(fields).map(([name, given]) => {
    if (typeof given !== 'string') throw new Refusal('invalid_request', `The field ${name} must be a text.`);
    const [, css, attribute] = /^(.*?)(?:@([\w:-]+))?$/s.exec(given.trim()) ?? [];
    const found =
      css.trim() && css !== ':scope'
        ? [...(css.includes(':scope') ? item.querySelectorAll(css) : queryAll(css, item))]
        : [item];
    const el = found.find(isShown) ?? found[0] ?? (item.matches(css) ? item : undefined);
    if (!el || isSecret(el)) return [name, name, ''];
    if (!attribute) return [name, name, asValue(cellText(el))];
    const text = el.getAttribute(attribute) ?? '';
    const live = /^(href|src|value|checked)$/.test(attribute) ? Reflect.get(el, attribute) : text;
    return [name, name, typeof live === 'boolean' ? live : clip(typeof live === 'string' ? live : text, MAX_VALUE)];
  });
}
