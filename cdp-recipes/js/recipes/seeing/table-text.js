// Tables for `read`: one line for each row, and one field for each column, whatever is merged or empty.

import { boxOf, closestOf, isScrollable, parentOf, tidy } from '../../base/dom.js';
import { valueOf } from '../../base/names.js';
import { CHECKABLE_ROLES, checkedOf, roleOf } from '../../base/roles.js';
import { cleanHtml, escapeHtml, textOf } from '../../element/content.js';
import { gridOf, isTable, rowsOf } from '../../element/tables.js';

const MAX_HEADER_ROWS = 8;

/** What a control in a cell holds, or what an icon there stands for. @param {Element} el */
export function shownValue(el) {
  if (CHECKABLE_ROLES.has(roleOf(el)) && !tidy(el.textContent)) return checkedOf(el) === true ? '[x]' : '[ ]';
  if (!el.matches('input,select,textarea,progress,meter')) return undefined;
  if (el.matches('[type=color]')) return '';
  return roleOf(el) === 'button' ? /** @type {HTMLInputElement} */ (el).value : valueOf(el, roleOf(el));
}

/** @param {Element | undefined} cell */
export function cellText(cell) {
  if (!cell) return '';
  const icon = () => cell.querySelector('img[alt]:not([alt=""]),[aria-label]');
  const text = tidy(textOf(cell, { override: shownValue }));
  return text || tidy(icon()?.getAttribute('alt') ?? icon()?.getAttribute('aria-label'));
}

/** A grid that draws only what is in view states its whole size. Some count the headers, and some do not.
 * @param {Element} grid @param {'row' | 'col'} axis @param {number} drawn */
function lackOf(grid, axis, drawn) {
  const total = Number(grid.getAttribute(`aria-${axis}count`));
  const parts = axis === 'row' ? 'rows' : 'columns';
  return total < 0 || total > drawn + Number(axis === 'row') ? `${drawn} of ${total < 0 ? 'its' : total} ${parts}` : '';
}

/** Whether it scrolls over much more than its rows fill. @param {Element} grid @param {(Element | undefined)[][]} rows */
function isPadded(grid, rows) {
  const [first, last] = [rows[0], rows[rows.length - 1]].map((row) => row.find(Boolean) ?? grid);
  const area = closestOf(last, (el) => el === grid || isScrollable(el)) ?? grid;
  const filled = Math.max(...rows.slice(0, 3).map((row) => boxOf(row.find(Boolean) ?? grid).height)) * rows.length;
  const span = boxOf(last).bottom - boxOf(first).top;
  return isScrollable(area) && area.scrollHeight > 1.5 * Math.max(filled, span, area.clientHeight);
}

/** Whether it only lays out a page. @param {Element} table */
export const isLayout = (table) =>
  table.localName === 'table' &&
  !table.querySelector(':scope>*>tr>th') &&
  !!table.querySelector('table,p,pre,ul,ol,h1,h2,h3') &&
  !separateHeadOf(table);

/** @param {(Element | undefined)[]} row */
const isHeaderRow = (row) =>
  row.some((cell) => cell?.matches('th,thead td,[role=columnheader]')) &&
  row.every(
    (cell, at) => !cell || cell.matches('thead *,[role=columnheader],th:not([scope=row])') || (!at && !cellText(cell)),
  );

/** A table whose rows scroll under a fixed header is often two tables. @param {Element} table */
function separateHeadOf(table) {
  let around = table;
  for (let level = 0; level < 3 && around.querySelectorAll('table').length < 2; level++)
    around = parentOf(around) ?? around;
  const tables = [...around.querySelectorAll('table')];
  const before = tables[tables.findIndex((each) => each === table) - 1];
  return before?.tHead && !before.querySelector('tbody td') ? before : null;
}

/** Its header rows, and how many of its own rows those are. @param {Element} table */
export function headOf(table) {
  /** @param {Element[][]} rows */
  const leading = (rows) => {
    const first = rows.slice(0, MAX_HEADER_ROWS);
    const kinds = gridOf(table, first).rows.map(
      (row, at) => isHeaderRow(row) || (at > 0 && first[at][0].matches('thead>*')),
    );
    // A table of nothing but header cells has one header.
    return first.slice(
      0,
      kinds.includes(false) ? kinds.indexOf(false) : first.filter(([row]) => row.matches('thead>*')).length || 1,
    );
  };
  const own = leading(rowsOf(table, MAX_HEADER_ROWS));
  const separate = own.some(([row]) => row.getBoundingClientRect().height > 1) ? null : separateHeadOf(table);
  const parts = separate ? leading(rowsOf(separate)) : own;
  return { parts, count: own.length, headers: headersOf(gridOf(table, parts).rows) };
}

/** "Price" over "Net" and "Gross" makes "Price Net" and "Price Gross". @param {(Element | undefined)[][]} rows */
export function headersOf(rows) {
  // A filter or a box in a header is no part of its name.
  const nameOfCell = (/** @type {Element | undefined} */ cell) =>
    cell?.querySelector('input,select') ? textOf(cell) : cellText(cell).replace(/[▲▼↑↓⇅↕]/g, '');
  return (rows[0] ?? []).map((_, at) => tidy([...new Set(rows.map((row) => row[at]))].map(nameOfCell).join(' ')));
}

/** Null for anything else, and for a table that only lays out a page. @param {Element} el */
function dataOf(el) {
  if (!isTable(el) || el.querySelector('table') || isLayout(el)) return null;
  const rows = gridOf(el).rows.filter((row) => row.some(Boolean));
  if (!rows.length) return null;
  const headerRows = headOf(el).count;
  const headers = headersOf(rows.slice(0, headerRows));
  const lacks =
    [lackOf(el, 'row', rows.length), lackOf(el, 'col', rows[0].length)].filter(Boolean).join(' and ') ||
    (isPadded(el, rows) ? 'some of the rows' : '');
  return {
    caption: tidy(el.querySelector(':scope > caption')?.textContent),
    headers: headerRows ? headers : [],
    // A heading across the whole table is no value of any column.
    rows: rows
      .slice(headerRows)
      .map((row) => (new Set(row).size === 1 ? row.map((cell, at) => (at ? undefined : cell)) : row)),
    note: lacks && `(Only ${lacks} are drawn. Scroll or page on for more.)`,
  };
}

/** With tabs between the columns. @type {import('../../element/content.js').Override} */
export function tableAsText(el) {
  // One row that is read by itself.
  if (el instanceof HTMLTableRowElement && !el.querySelector('table,p,pre'))
    return [...el.cells].map(cellText).join('\t');
  const table = dataOf(el);
  if (!table) return undefined;
  const rows = table.rows.map((row) => row.map(cellText).join('\t'));
  return [table.caption || [], table.headers.length ? table.headers.join('\t') : [], rows, table.note || []]
    .flat()
    .join('\n');
}

/** With one row of headers and no merged cell, which is all that Markdown has.
 * @type {import('../../element/content.js').Override} */
export function tableAsHtml(el) {
  const table = dataOf(el);
  if (!table) return undefined;
  /** @param {Element | undefined} cell */
  const cellHtml = (cell) => {
    const html = cell?.querySelector('a[href]')
      ? cleanHtml(cell, '', (part) => shownValue(part) && escapeHtml(shownValue(part) ?? ''))
      : escapeHtml(cellText(cell));
    return `<td>${html
      .replace(/<\/?(t[dh]|div|p|br|pre|[uo]l|li|h\d)>/g, ' ')
      .replace(/\s+/g, ' ')
      .trim()}</td>`;
  };
  /** @param {string} text */
  const paragraph = (text) => text && `<p>${escapeHtml(text)}</p>`;
  const headers = table.headers.length ? table.headers : table.rows[0].map(() => '');
  const head = headers.map((header) => `<th>${escapeHtml(header)}</th>`).join('');
  const body = table.rows.map((row) => `<tr>${row.map(cellHtml).join('')}</tr>`).join('');
  return `${paragraph(table.caption)}<table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table>${paragraph(table.note)}`;
}
