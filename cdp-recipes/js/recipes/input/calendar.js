// Finds the way to a date in a calendar that the page draws, by what a person reads there: the month, the arrows
// and the days.

import { allElements, boxOf, closestOf, isShown, isWithin, parentOf, styleOf, tidy } from '../../base/dom.js';
import { valueOf } from '../../base/names.js';
import { controlAround, isDisabled, roleOf } from '../../base/roles.js';
import { textOf } from '../../element/content.js';
import { resolveCurrent } from '../../element/successor.js';
import { popupOf } from '../../element/suggestions.js';
import { handleOf } from '../../page/identity.js';

const EARLIER = /prev|back|earlier|left|zurück|précédent|anterior|上|前|^[‹«<←◀]+$/i;
const LATER = /next|forward|later|right|weiter|nächst|suivant|siguiente|下|次|^[›»>→▶]+$/i;
const BY_YEAR = /year|super|double|jahr|année|año|年|^(«|»|<<|>>)$/i;

/** The cells from 1 to the end of the first month that is drawn. @param {Element} root */
function daysIn(root) {
  const cells = allElements(root).filter((el) => !el.firstElementChild && /^\s*\d\d?\s*$/.test(el.textContent ?? ''));
  const shown = cells.length < 28 ? [] : cells.filter((el) => el.localName !== 'option' && isShown(el));
  /** @type {Element[]} */
  let days = [];
  for (const cell of shown) {
    const day = Number(cell.textContent);
    // A week's number may stand between two days.
    if (day === days.length + 1 && day <= 31) days.push(cell);
    else if (day === 1 && days.length >= 28) break;
    else if (day === 1) days = [cell];
  }
  return days.length >= 28 ? days : [];
}

/** In the page's language and in English, long and short. @returns {string[][]} */
function monthNames() {
  const language = /^[a-z]{2,3}\b/i.exec(document.documentElement.lang)?.[0] ?? navigator.language;
  const formats = [language, 'en'].flatMap((locale) =>
    /** @type {const} */ (['long', 'short']).map((month) => new Intl.DateTimeFormat(locale, { month })),
  );
  return [...Array(12).keys()].map((month) =>
    formats.map((format) =>
      format
        .format(new Date(2000, month, 15))
        .toLowerCase()
        .replace('.', ''),
    ),
  );
}

/** Counted from January of the year 0. Null where the element names none. @param {Element} el */
function monthShownBy(el) {
  const override = (/** @type {Element} */ each) =>
    each.matches('select,input') ? ` ${valueOf(each, roleOf(each))} ` : undefined;
  const text = textOf(el, { override }).toLowerCase();
  const year = /(?<!\d)(1[89]|2\d)\d\d(?!\d)/.exec(text)?.[0];
  const places = monthNames().map((names) =>
    Math.min(
      ...names.map(
        (name) => new RegExp(`(?<![\\p{sc=Latin}\\d])${name}(?!\\p{sc=Latin})`, 'u').exec(text)?.index ?? Infinity,
      ),
    ),
  );
  const first = Math.min(...places);
  return year && first < Infinity ? Number(year) * 12 + places.indexOf(first) : null;
}

/** The calendar that lies nearest to the field. @param {Element} field */
function calendarOf(field) {
  const ones = allElements().filter((el) => !el.firstElementChild && /^0?1$/.test(tidy(el.textContent)) && isShown(el));
  const { x, y } = boxOf(field);
  const distance = (/** @type {Element} */ el) => Math.hypot(boxOf(el).x - x, boxOf(el).y - y);
  for (const one of ones.sort((first, second) => distance(first) - distance(second)).slice(0, 20)) {
    const grid = closestOf(one, (el) => isWithin(field, el) || daysIn(el).length);
    const calendar = closestOf(grid, (el) => isWithin(field, el) || monthShownBy(el) !== null);
    if (calendar && !isWithin(field, calendar)) return calendar;
  }
  return null;
}

/** Its arrows may lie beside the part that names the month.
 * @param {Element} calendar @param {Element} field @param {RegExp} way */
function arrowsOf(calendar, field, way) {
  /** @param {Element} el */
  const wordsOf = (el) => [
    tidy(el.textContent),
    ...['aria-label', 'title', 'class', 'id', 'data-action'].map((name) => el.getAttribute(name) ?? ''),
  ];
  /** @param {Element} el */
  const isArrow = (el) =>
    !/\d/.test(el.textContent ?? '') &&
    wordsOf(el).some((word) => way.test(word)) &&
    isShown(el) &&
    boxOf(el).width < 120 &&
    (controlAround(el) || styleOf(el).cursor === 'pointer' || !el.firstElementChild || el.localName === 'a');
  const holder = closestOf(calendar, (el) => isWithin(field, parentOf(el) ?? field) || allElements(el).some(isArrow));
  const arrows = holder ? allElements(holder).filter(isArrow) : [];
  const outermost = arrows.filter(
    (el) => !arrows.some((outer) => outer !== el && isWithin(el, outer)) && !isDisabled(el),
  );
  const isByYear = (/** @type {Element} */ el) =>
    outermost.length > 1 && wordsOf(el).some((word) => BY_YEAR.test(word));
  return { byMonth: outermost.find((el) => !isByYear(el)), byYear: outermost.find(isByYear) };
}

/** @param {{handle: import('../../element/locate.js').Handle}} target */
export function hasCalendarOpen({ handle }) {
  const popup = popupOf(resolveCurrent(handle));
  return popup !== null && daysIn(popup).length > 0;
}

/** What to work next: an element to press, or with a `value`, a field to set. Null where no calendar is open.
 * @param {{handle: import('../../element/locate.js').Handle, year: number, month: number, day: number}} request */
export function nextInCalendar({ handle, year, month, day }) {
  const field = resolveCurrent(handle);
  const calendar = calendarOf(field);
  const shown = calendar && monthShownBy(calendar);
  if (!calendar || shown === null) return null;
  /** @param {Element | undefined} el @param {object} [more] */
  const step = (el, more) => ({ handle: el && handleOf(el), shown, ...more });
  const away = year * 12 + month - 1 - shown;
  if (!away) return step(daysIn(calendar)[day - 1], { isDay: true });
  const shownYear = String(Math.floor(shown / 12));
  const yearField = [...calendar.querySelectorAll('select,input')].find(
    (el) => valueOf(el, roleOf(el)) === shownYear && isShown(el),
  );
  const isList = yearField instanceof HTMLSelectElement;
  // A list offers the years around the one that it shows.
  const years = isList ? [...yearField.options].map(({ label }) => Number(label)) : [year];
  const [nearest] = years.filter(Boolean).sort((one, other) => Math.abs(one - year) - Math.abs(other - year));
  if (yearField && Math.abs(away) > 12 && String(nearest) !== shownYear)
    return step(yearField, { value: String(nearest), isList });
  const { byMonth, byYear } = arrowsOf(calendar, field, away < 0 ? EARLIER : LATER);
  return step(Math.abs(away) > 6 && byYear ? byYear : byMonth);
}
