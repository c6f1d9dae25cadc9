// Reads one list as it is scrolled and paged, giving only what is new each time. `extract/` in Rust steers it.

import { boxOf, closestOf, isScrollable, isShown, isWithin, parentOf, styleOf } from '../../../base/dom.js';
import { textOf } from '../../../element/content.js';
import { queryAll, resolve } from '../../../element/locate.js';
import { isTable } from '../../../element/tables.js';
import { handleOf } from '../../../page/identity.js';
import { nextFrame, noteScroll } from '../../../page/pace.js';
import { ANSWER_TIMER_MS, isTimerPending } from '../../../page/settle.js';
import { headOf } from '../table-text.js';
import { givenList, itemsOf, listWith, listsIn } from './lists.js';
import { pagerOf } from './pager.js';
import { valuesByCss, valuesOfCard, valuesOfRows } from './values.js';

/**
 * @typedef {import('./lists.js').List} List @typedef {import('./lists.js').Shape} Shape
 * @typedef {import('./values.js').Value} Value @typedef {import('../../../element/locate.js').Handle} Handle
 * @typedef {{parts: Element[], place: string}} Item `place` tells it from others that read the same.
 * @typedef {{run: string, shape: Shape, handle?: Handle}} Source `run` is new for each call of `extract`.
 */

const ITEMS_A_BATCH = 1000;
/** A longer list is not a window on a virtual one, and only grows. */
const MAX_WINDOW = 300;
const INDEX_ATTRIBUTES = ['aria-rowindex', 'aria-posinset', 'data-index', 'data-item-index', 'data-row-index'];
const LOADING = '[aria-busy=true],[role=progressbar]:not([aria-valuenow]),[class*=spinner i],[class*=skeleton i]';

const PLACEHOLDER = /^[\s.…]*(loading|laden|lädt|chargement|cargando|carregando|загрузка|加载中|読み込み中)?[\s.…]*$/iu;

/** @param {Element[]} parts */
const textOfItem = (parts) => parts.map((el) => el.textContent?.trim() || textOf(el)).join('');

/** @param {Element[]} parts */
const linkOfItem = ([el]) => (el instanceof HTMLAnchorElement ? el : el.querySelector('a'))?.href ?? '';

/** It stands for a record that is still to come, or only keeps room. @param {Element[]} parts */
const isPlaceholder = (parts) =>
  parts[0].matches('[aria-busy=true]') ||
  (PLACEHOLDER.test(textOfItem(parts)) && !parts[0].querySelector('img,input,select'));

class Reader {
  /** @param {string} run @param {List} list */
  constructor(run, list) {
    this.run = run;
    this.list = list;
    /** @type {WeakMap<Element, {text: string, link: string}>} What each item said when it was read. */
    this.read = new WeakMap();
    /** @type {Map<string, number>} How many of the items that are drawn say the same. */
    this.twins = new Map();
    /** @type {Item[]} */
    this.unread = [];
    /** @type {Element[][]} In the order in which they are drawn. */
    this.items = [];
    this.isVirtual = false;
    /** The lowest and the highest that its items have stated. */
    this.indexes = [Infinity, -Infinity];
    /** How many items were no records. */
    this.passed = 0;
  }

  /** Lists the items that are drawn now. Gives whether those that were read are sure to be as they were. */
  findItems() {
    const before = this.items;
    const isAsRead = (/** @type {Element[]} */ parts) =>
      parts[0].isConnected && this.read.get(parts[0])?.text === textOfItem(parts);
    const onlyGrew = before.length > MAX_WINDOW && isAsRead(before[0]) && isAsRead(before[before.length - 1]);
    const all = itemsOf(this.list).slice(this.list.shape.kind === 'table' ? headOf(this.list.root).count : 0);
    const shown = all.filter(([el]) => (onlyGrew && this.read.has(el)) || isShown(el));
    if (shown.length <= MAX_WINDOW && shown.some(([el]) => styleOf(el).position === 'absolute'))
      shown.sort(([one], [other]) => boxOf(one).top - boxOf(other).top);
    // A virtual table keeps its room by an empty row at each end.
    this.items = shown.filter((parts, at) => (at > 0 && at < shown.length - 1) || !isPlaceholder(parts));
    this.isVirtual ||= this.hasRoomForMore();
    return onlyGrew;
  }

  /** Notes the items that are new, or that stand for another record now. */
  look() {
    const onlyGrew = this.findItems();
    if (!onlyGrew) this.twins.clear();
    const drawn = this.items.filter((parts) => !(onlyGrew && this.read.has(parts[0])) && !isPlaceholder(parts));
    const items = drawn.map((parts) => {
      const index = this.isVirtual ? INDEX_ATTRIBUTES.map((name) => parts[0].getAttribute(name)).find(Boolean) : null;
      const now = { text: (index ?? '') + textOfItem(parts), link: linkOfItem(parts) };
      return { parts, index, now, was: this.read.get(parts[0]) };
    });
    // A record's clock or counter may change. With a new page, most items do, and their links.
    const links = Map.groupBy(items, ({ now }) => now.link);
    const known = items.filter(({ was }) => was);
    const areReplaced =
      this.isVirtual || 2 * known.filter(({ was, now }) => was?.text !== now.text).length >= known.length;
    for (const { parts, index, now, was } of items) {
      const nth = (this.twins.get(now.text + now.link) ?? 0) + 1;
      this.twins.set(now.text + now.link, nth);
      const hasOwnLink = now.link && links.get(now.link)?.length === 1 && items.length > 1;
      if (!was || was.link !== now.link || (!hasOwnLink && areReplaced && was.text !== now.text))
        this.unread.push({ parts, place: index ? `at ${index}` : String(nth) });
      this.read.set(parts[0], now);
      if (index) this.indexes = [Math.min(this.indexes[0], Number(index)), Math.max(this.indexes[1], Number(index))];
    }
  }

  /** The last item that follows the view without a gap. A virtual list may keep a far one drawn, such as the focused. */
  get lastInReach() {
    const { view } = this;
    const boxes = (this.isVirtual ? this.items : []).map(([el]) => boxOf(el));
    const isBeforeGap = (/** @type {DOMRect} */ box, /** @type {number} */ at) =>
      box.bottom > view.top && boxes[at + 1]?.top > box.bottom + view.height;
    return boxes.find(isBeforeGap) ?? boxOf(this.ends[1]);
  }

  /** By what the list states of its size, and by its items' numbers. */
  get fewestRecords() {
    // Some grids count their headers, and some do not.
    const stated = this.stated('row') - (this.list.shape.kind === 'table' ? headOf(this.list.root).count : 0);
    return Math.max(0, Math.max(stated, this.indexes[1] - this.indexes[0] + 1 || 0) - this.passed);
  }

  get ends() {
    return [this.items[0]?.[0] ?? this.list.root, this.items[this.items.length - 1]?.[0] ?? this.list.root];
  }

  get scroller() {
    const scrolls = (/** @type {Element} */ el) => isScrollable(el) && el.scrollHeight > el.clientHeight + 1;
    const inner = closestOf(parentOf(this.ends[1]), (el) => el !== document.documentElement && scrolls(el));
    return inner ?? document.scrollingElement ?? document.documentElement;
  }

  get view() {
    const { scroller } = this;
    return scroller === document.scrollingElement ? new DOMRect(0, 0, innerWidth, innerHeight) : boxOf(scroller);
  }

  /** The innermost element that holds every item. */
  get holder() {
    const [first, last] = this.ends;
    const { root, shape } = this.list;
    return shape.kind === 'given' ? (closestOf(parentOf(first), (el) => isWithin(last, el)) ?? root) : root;
  }

  /** A virtual list keeps room for the items that it does not draw. */
  hasRoomForMore() {
    if (!this.items.length || this.items.length > MAX_WINDOW) return false;
    const [[first, last], { scroller, holder, view }] = [this.ends, this];
    const span = boxOf(last).bottom - boxOf(first).top;
    let room = 0;
    for (let el = parentOf(last); el && el !== document.body; el = el === scroller ? null : parentOf(el)) {
      if (!isWithin(el, holder) && el.textContent?.trim() !== holder.textContent?.trim()) break;
      room = Math.max(room, el.scrollHeight);
    }
    return room > 1.2 * view.height && room > span + Math.max(150, (4 * span) / this.items.length);
  }

  /** @param {'row' | 'col'} axis */
  stated(axis) {
    const count = this.list.root.getAttribute(`aria-${axis}count`);
    return Number(count ?? (axis === 'row' ? this.ends[1].getAttribute('aria-setsize') : 0));
  }

  /** What scrolls to the columns that a grid does not draw. */
  get sideScroller() {
    const row = this.list.shape.kind === 'table' ? (this.items[0] ?? []) : [];
    const cells = row.flatMap((part) => [...part.querySelectorAll('[aria-colindex]')]);
    if (!cells.length || cells.length >= this.stated('col')) return undefined;
    const slides = (/** @type {Element} */ el) =>
      el.scrollWidth > el.clientWidth + 1 && /auto|scroll/.test(styleOf(el).overflowX);
    return row.map((part) => closestOf(part, slides)).find(Boolean) ?? undefined;
  }

  /** @param {Item[]} batch @param {Record<string, string>} [fields] @returns {(Value[] | null)[]} */
  values(batch, fields) {
    const items = batch.map(({ parts }) => parts);
    if (fields) return items.map(([el]) => valuesByCss(el, fields));
    const table = items[0]?.[0].matches('tr,[role=row]') && closestOf(items[0][0], isTable);
    return table ? valuesOfRows(table, items) : items.map(([el]) => valuesOfCard(el));
  }

  /** Scrolls through the columns, and joins what each row shows on the way. @param {Element} area @param {Item[]} batch */
  async valuesAcross(area, batch) {
    const indexOf = (/** @type {Element[]} */ parts) => parts[0].getAttribute('aria-rowindex');
    /** @type {Map<string | null, Map<string, Value>>} */
    const rows = new Map(batch.map(({ parts }) => [indexOf(parts), new Map()]));
    for (const left of [...Array(Math.ceil(area.scrollWidth / (0.8 * area.clientWidth))).keys(), 0]) {
      await scrollAndDraw(area, { left: left * 0.8 * area.clientWidth });
      const drawn = itemsOf(this.list).filter((parts) => rows.has(indexOf(parts)));
      valuesOfRows(this.list.root, drawn).forEach((values, at) => {
        for (const value of values ?? []) rows.get(indexOf(drawn[at]))?.set(value[0], value);
      });
    }
    return [...rows.values()].map((row) => [...row.values()]);
  }
}

/** An observer hears of a scroll a frame later, and the page draws its answer in the next.
 * @param {Element} area @param {ScrollToOptions} to */
async function scrollAndDraw(area, to) {
  area.scrollTo({ ...to, behavior: 'instant' });
  noteScroll(area);
  await nextFrame();
  await nextFrame();
}

/** @type {Reader | null} */
let reader = null;

/** Null where the list is not in this document. @param {Source} source */
function readerOf({ run, shape, handle }) {
  const current = reader?.run === run ? reader : null;
  if (current?.list.root.checkVisibility()) return current;
  const list = handle && !current ? { root: resolve(handle), shape } : listWith(shape);
  return list && (reader = new Reader(run, list));
}

/** @param {{handle?: Handle, item?: string}} request */
export function findLists({ handle, item }) {
  const scope = handle ? resolve(handle) : (document.body ?? document.documentElement);
  if (item !== undefined) {
    const list = givenList(scope, item);
    const count = itemsOf(list).filter(([el]) => isShown(el)).length;
    return count ? [{ handle: handleOf(scope), shape: list.shape, count, score: count, sample: '' }] : [];
  }
  // A row, a card or a heading stands for the list that it is in, or that it heads.
  const table = handle && closestOf(scope, isTable);
  let lists = listsIn(table && table !== scope && !scope.querySelector('table') ? table : scope);
  for (let around = handle ? parentOf(scope) : null; around && !lists.length; around = parentOf(around))
    lists = listsIn(around);
  return lists.map(({ root, shape, count, score }) => ({
    ...{ handle: handleOf(root), shape, count, score },
    sample:
      (shape.kind === 'table' && shape.parts.filter(Boolean).join(', ')) ||
      textOf(itemsOf({ root, shape })[0]?.[0] ?? root).slice(0, 200),
  }));
}

/** One batch. Each row has its place, and then a value for each of `columns`, or null.
 * @param {Source & {fields?: Record<string, string>, mayScroll: boolean}} request */
export async function readRecords({ fields, mayScroll, ...source }) {
  const current = readerOf(source);
  if (!current) return null;
  if (!current.unread.length) current.look();
  const hasMerges = current.list.shape.kind === 'table' && current.list.root.querySelector('td[rowspan]');
  const batch = current.unread.splice(0, hasMerges ? Infinity : ITEMS_A_BATCH);
  const area = mayScroll && !fields && batch.length ? current.sideScroller : undefined;
  const records = area ? await current.valuesAcross(area, batch) : current.values(batch, fields);
  /** @type {Map<string, {at: number, name: string}>} */
  const columns = new Map();
  const rows = records.flatMap((values, nth) => {
    if (!values?.some(([, , value]) => value !== '')) {
      current.passed++;
      return [];
    }
    /** @type {(string | boolean | null)[]} */
    const cells = [];
    for (const [id, name, value] of values) {
      if (!columns.has(id)) columns.set(id, { at: columns.size, name });
      cells[columns.get(id)?.at ?? 0] = value;
    }
    return [[batch[nth].place, cells]];
  });
  const named = [...columns].map(([id, { name }]) => [id, name]);
  return { columns: named, rows, hasUnread: current.unread.length > 0, drawn: current.items.length };
}

/** Goes on past the items that have been read. Gives `moved`, `end`, or `blank` where the view is still to be drawn.
 * @param {Source & {toStart?: boolean, pastBlank?: boolean}} request */
export async function scrollRecords({ toStart, pastBlank, ...source }) {
  const current = readerOf(source);
  if (!current) return null;
  if (toStart) {
    current.findItems();
    if (current.isVirtual && current.scroller.scrollTop > 0) await scrollAndDraw(current.scroller, { top: 0 });
    return 'moved';
  }
  const { scroller, view, isVirtual } = current;
  const [left, last] = [scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop, current.lastInReach];
  const holderEnd = boxOf(current.holder).top + current.holder.scrollHeight - current.holder.scrollTop;
  const hasGap = last.bottom + 2 * last.height < Math.min(view.bottom, holderEnd);
  if (isVirtual && !pastBlank && (hasGap || current.items.some(isPlaceholder))) return 'blank';
  if (left < 2) return 'end';
  // The last item stays in view, where a page watches for it.
  const toLast = last.bottom - view.top - 0.3 * view.height;
  const before = scroller.scrollTop;
  if (scroller !== document.scrollingElement) scroller.scrollIntoView({ block: 'nearest', behavior: 'instant' });
  await scrollAndDraw(scroller, { top: before + (toLast > 1 ? toLast : isVirtual ? 0.5 * view.height : left) });
  return Math.abs(scroller.scrollTop - before) < 1 ? 'end' : 'moved';
}

/** What the page shows of whether the list goes on. @param {Source} source */
export function restOfList(source) {
  const current = readerOf(source);
  if (!current) return null;
  const { onward, doubtful, isFollowed } = pagerOf(
    current.holder,
    (el) => current.read.has(el) && !el.matches('tfoot *,:has(>[colspan])'),
  );
  const isEndInSight = boxOf(current.ends[1]).bottom <= Math.min(current.view.bottom, innerHeight) + 1;
  // A feed often has a footer under it. A table that grows as it scrolls seldom has.
  const seemsWhole = onward !== undefined || (isFollowed && current.list.shape.kind === 'table');
  const around = parentOf(parentOf(current.holder) ?? current.holder) ?? current.holder;
  const waiting = current.items.length > MAX_WINDOW ? [...around.querySelectorAll(LOADING)] : queryAll(LOADING, around);
  /** A record may have a spinner of its own. @param {Element} el */
  const isSignOfLoading = (el) =>
    isShown(el) && el.checkVisibility({ opacityProperty: true }) && !closestOf(el, (each) => current.read.has(each));
  return {
    next: onward && !onward.isOff ? handleOf(onward.el) : null,
    loadsMore: !!onward?.loadsMore,
    isLastPage: onward === null || !!onward?.isOff,
    isDoubtful: !!doubtful,
    isVirtual: current.isVirtual,
    lacksColumns: !!current.sideScroller,
    mayLoadByScrolling: document.scripts.length > 0 && !isEndInSight && !seemsWhole,
    hasScripts: document.scripts.length > 0,
    isLoading: waiting.some(isSignOfLoading) || isTimerPending(ANSWER_TIMER_MS),
    atLeast: current.fewestRecords,
  };
}
