// A table or an ARIA grid as rows and columns, so that each value can be given under its own header.

import { allElements, closestOf, isShown, isWithin, parentOf, styleOf } from '../base/dom.js';
import { roleOf } from '../base/roles.js';

/**
 * @typedef {object} Grid
 * @property {(Element | undefined)[][]} rows A merged cell stands in each place that it covers.
 * @property {Element[][]} parts The elements of each row.
 */

const TABLE_ROLES = /^(table|grid|treegrid)$/;
const CELL_ROLES = /^(cell|gridcell|columnheader|rowheader)$/;
/** Pages write `colspan=100` for "all the rest". */
const MAX_COLUMNS = 1000;

/** @param {Element} el */
export const isTable = (el) => (el.localName === 'table' || el.hasAttribute('role')) && TABLE_ROLES.test(roleOf(el));

/** @param {Element} el */
const isRow = (el) => el.localName === 'tr' || el.getAttribute('role') === 'row';

/** @param {Element} el */
const isCell = (el) => /^t[dh]$/.test(el.localName) || CELL_ROLES.test(el.getAttribute('role') ?? '');

/** @param {Element} cell @param {'col' | 'row'} axis */
export function spanOf(cell, axis) {
  const stated = cell.getAttribute(`${axis}span`) ?? cell.getAttribute(`aria-${axis}span`);
  return stated === '0' && axis === 'row' ? Infinity : Math.min(Math.max(parseInt(stated ?? '') || 1, 1), MAX_COLUMNS);
}

/** @param {Element} outer @param {(el: Element) => boolean} isPart @param {(el: Element) => boolean} isOuter */
const partsOf = (outer, isPart, isOuter) =>
  allElements(outer).filter((el) => isPart(el) && closestOf(parentOf(el), isOuter) === outer);

/** @param {Element} row */
const cellsOf = (row) =>
  row instanceof HTMLTableRowElement ? [...row.cells] : partsOf(row, isCell, (el) => isRow(el) || isCell(el));

/** A grid with pinned columns draws each row in several parts, and keeps its rows in any order.
 * @param {Element} table @param {number} [enough] No more are needed. */
export function rowsOf(table, enough = Infinity) {
  const all =
    table instanceof HTMLTableElement
      ? Array.prototype.slice.call(table.rows, 0, enough)
      : partsOf(table, isRow, isTable);
  const rows = all.filter((row) => row.checkVisibility() || isShown(row));
  const indexOf = (/** @type {Element} */ row) => Number(row.getAttribute('aria-rowindex'));
  if (!rows.every(indexOf)) return rows.map((row) => [row]);
  return [...Map.groupBy(rows, indexOf)].sort(([one], [other]) => one - other).map(([, parts]) => parts);
}

/** Whether its elements' order would put a value under the wrong header. @param {Element} el */
function isIrregular(el) {
  if (!isTable(el)) return false;
  const index = el.querySelector('[aria-rowindex]')?.getAttribute('aria-rowindex');
  return (
    el.querySelector('[rowspan]') !== null ||
    (!!index && el.querySelectorAll(`[role=row][aria-rowindex="${CSS.escape(index)}"]`).length > 1)
  );
}

/** @param {Element} table @param {Element[][]} parts Only these rows. @returns {Grid} */
export function gridOf(table, parts = rowsOf(table)) {
  /** @type {Grid['rows']} */
  const rows = parts.map(() => []);
  parts.forEach((rowParts, top) => {
    let next = 0;
    for (const cell of rowParts.flatMap(cellsOf)) {
      if (styleOf(cell).display === 'none') continue;
      while (rows[top][next]) next++;
      const left = Math.min(Number(cell.getAttribute('aria-colindex')) || next + 1, MAX_COLUMNS) - 1;
      next = Math.min(left + spanOf(cell, 'col'), MAX_COLUMNS);
      // A merged cell ends with its section.
      const isInSection = (/** @type {number} */ at) => parts[at] && parentOf(parts[at][0]) === parentOf(rowParts[0]);
      for (let at = top; at < top + spanOf(cell, 'row') && isInSection(at); at++) {
        for (let column = left; column < next; column++) rows[at][column] = cell;
      }
    }
  });
  // A column in which no cell begins is only the far end of a span, or is not drawn.
  const width = rows.reduce((most, row) => Math.max(most, row.length), 0);
  const used = [...Array(width).keys()].filter((at) => rows.some((row) => row[at] && row[at] !== row[at - 1]));
  return { rows: rows.map((row) => used.map((at) => row[at])), parts };
}

/** For a snapshot: the cells of each row of the irregular tables, in their columns' order. */
export class Arrangement {
  /** @type {Map<Element, [cell: Element | undefined, isOwn: boolean][]>} */
  cells = new Map();
  /** @type {Set<Element>} The parts of rows whose cells have gone to the first part. */
  joined = new Set();

  /** @param {Element} el */
  note(el) {
    if (!isIrregular(el)) return;
    const { rows, parts } = gridOf(el);
    parts.forEach(([first, ...others], nth) => {
      const cells = rows[nth].filter((cell, at) => !cell || cell !== rows[nth][at - 1]);
      this.cells.set(
        first,
        cells.map((cell) => [cell, !!cell && parts[nth].some((part) => isWithin(cell, part))]),
      );
      for (const part of others) this.joined.add(part);
    });
  }
}
