// The control that leads to a list's next page or loads more of it. Structure comes before words, so any language will do.

import { boxOf, closestOf, isShown, parentOf, styleOf, tidy, words } from '../../../base/dom.js';
import { nameOf } from '../../../base/names.js';
import { isDisabled, roleOf } from '../../../base/roles.js';
import { hintFor } from '../../../element/hints.js';
import { isTable } from '../../../element/tables.js';
import { childrenOf } from './lists.js';

/** @typedef {{el: Element, loadsMore: boolean, isOff: boolean}} Onward */

/** The languages of the two lists below. */
const PAGER_LANGUAGES = words(
  'en de fr es pt it nl sv da no nb fi pl cs sk hu ro tr el ru uk bg he ar fa hi th vi id ms ja ko zh ca hr sr',
);
const NEXT_WORDS =
  /^((go to )?(the )?next( (page|results?|\d+( \p{L}+)?))?|older( \p{L}+)?|weiter|vor|(zur )?nächste[nr]?( seite)?|(page )?suivante?|(página )?(siguiente|seguinte)|següent|próxim[oa]( página)?|avanti|(pagina )?(successiv|prossim)[oa]|volgende( pagina)?|nästa( sida)?|n[æe]ste( side)?|seuraava( sivu)?|następn[ay]( strona)?|dalej|další|ďalšia|következő|următo\p{L}+|înainte|sonraki( sayfa)?|ileri|sl[j]?ede[cć]\p{L}+|επόμεν\p{L}+|далее|дальше|впер[её]д|след\p{L}+( страница)?|далі|наступна|הבא|(الصفحة )?التالية?|بعدی|अगला|आगे|(หน้า)?ถัดไป|tiếp( theo)?|(trang )?sau|berikutnya|selanjutnya|seterusnya|次(へ|のページへ?|の\d+件)?|다음( ?페이지)?|下一?[页頁]|后一?页)$/u;
const MORE_WORDS =
  /^((load|show|view|see|fetch|get) (\d+ )?(more|older|next)\b.*|more( (results|items|posts|stories|rows))?|mehr( \p{L}+)?|weitere .+|(voir|afficher|charger) (plus|davantage|la suite).*|plus de résultats|(ver|cargar|mostrar|carregar|veure) m(á|ai|é)s.*|(carica|mostra|vedi) (altr|di più).*|meer (laden|tonen|weergeven).*|(laad|toon) meer.*|(visa|ladda|vis|last( inn)?|indlæs|hent) (fler|mer).*|(näytä|lataa) lisää|(pokaż|załaduj|wczytaj|zobacz) więcej|(načíst|zobrazit|načítať|zobraziť) (další|více|viac)|(több|további)\p{L}*( \p{L}+)?|(încarcă|vezi|arată) mai mult\p{L}?|daha fazla.*|(učitaj|prikaži) (više|još)|.*περισσότερ\p{L}+|(показать|загрузить) (ещ[её]|больше).*|ещ[её]|(показати|завантажити) (ще|більше)|(покажи|зареди) още|(טען|הצג) עוד|(عرض|تحميل) المزيد|المزيد|.*بیشتر|और (देखें|दिखाएं|लोड करें)|(โหลด|ดู|แสดง)เพิ่ม(เติม)?|(xem|tải) thêm|(muat|tampilkan|lihat) (lebih|lagi).*|(もっと|さらに).*|続きを(読み込む|表示|見る)|더 ?보기|더 불러오기|(点击)?(加载|查看|显示|載入|顯示|展开)?更多.{0,4})$/u;
const NEXT_MARK = /(^|[\s_-])next($|[\s_-])/i;
const MORE_MARK = /(load|show)[_-]?more|more[_-]?(button|btn|link)/i;
const PAGE_PARAM = /^(p|pg|pn|page\w*|\w*_page|offset|start|skip|from)$/i;
const CURRENT_MARK = /active|current|selected|this-page/i;
/** More numbers in a row than this are a calendar. */
const MAX_PAGE_NUMBERS = 24;
const MAX_BEFORE_MORE = 6;

/** @param {Element} el */
const isPressable = (el) => /^(link|button|menuitem|tab)$/.test(roleOf(el)) || el.hasAttribute('onclick');

/** @param {Element} el */
const marksOf = (el) =>
  [el, parentOf(el)?.childElementCount === 1 ? parentOf(el) : null]
    .flatMap((each) =>
      ['class', 'id', 'data-testid', 'data-ref', 'data-action'].map((name) => each?.getAttribute(name)),
    )
    .join(' ')
    .replace(/([a-z])([A-Z])/g, '$1-$2');

/** @param {Element} el */
export function isSwitchedOff(el) {
  const leadsHere =
    el instanceof HTMLAnchorElement && el.href === location.href && !el.getAttribute('href')?.startsWith('#');
  const isMarked = /(^|[\s_-])disabled($|\s)/i.test(marksOf(el)) || styleOf(el).pointerEvents === 'none';
  return isDisabled(el) || isMarked || leadsHere;
}

/** By how much the address raises this page's number or offset. Infinity where it does not. @param {Element} el */
function pageStep(el) {
  const url = el instanceof HTMLAnchorElement && URL.parse(el.href);
  if (!url || url.origin !== location.origin) return Infinity;
  /** @param {URL} address */
  const split = (address) => {
    const name = address.search
      .split(/[?&]/)
      .map((pair) => pair.split('=')[0])
      .find((key) => PAGE_PARAM.test(key));
    const [, path, inPath] = /^(.*?)(?:\/page[/-]?(\d+))?\/?$/.exec(address.pathname) ?? [];
    return { path, number: Number((name && address.searchParams.get(name)) ?? inPath ?? NaN) };
  };
  const [here, there] = [split(new URL(location.href)), split(url)];
  const step = there.number - (Number.isNaN(here.number) ? 1 : here.number);
  return here.path === there.path && step > 0 ? step : Infinity;
}

/** The number after the current one: undefined without a row of numbers, and null on its last. @param {Element[]} leaves */
function nextNumber(leaves) {
  const numbers = leaves.filter((el) => /^\d{1,6}$/.test(tidy(el.textContent)));
  const valueOfNumber = (/** @type {Element} */ el) => Number(tidy(el.textContent));
  const isLive = (/** @type {Element} */ el) =>
    (isPressable(el) || styleOf(el).cursor === 'pointer') && !isSwitchedOff(el);
  const hasNeighbour = (/** @type {Element} */ el, /** @type {number} */ at) =>
    [-1, 1].some(
      (step) =>
        numbers[at + step] &&
        isLive(numbers[at + step]) &&
        valueOfNumber(numbers[at + step]) === valueOfNumber(el) + step,
    );
  const inRow = new Set(numbers.map(valueOfNumber)).size <= MAX_PAGE_NUMBERS ? numbers.filter(hasNeighbour) : [];
  const isStated = (/** @type {Element} */ el) =>
    closestOf(el, (each) => each.matches('[aria-current]:not([aria-current=false])'));
  const current =
    inRow.find(isStated) ?? inRow.find((el) => CURRENT_MARK.test(marksOf(el))) ?? inRow.find((el) => !isLive(el));
  return current && (numbers.find((el) => isLive(el) && valueOfNumber(el) === valueOfNumber(current) + 1) ?? null);
}

/** @param {Element[]} leaves @returns {Onward | null | undefined} Null where a pager shows that this is the last page. */
function onwardAmong(leaves) {
  const controls = leaves.filter(
    (el) =>
      (isPressable(el) || styleOf(el).cursor === 'pointer') &&
      !el.matches('[aria-haspopup]:not([aria-haspopup=false]),[aria-expanded]'),
  );
  /** @param {RegExp} pattern @param {Element} el */
  const says = (pattern, el) =>
    [nameOf(el, 'button'), el.textContent, el.getAttribute('title')].some((text) =>
      pattern.test(
        tidy(text)
          .toLowerCase()
          .replace(/^[^\p{L}]+|\(.*\)|[^\p{L}\p{M}\d]+$/gu, '')
          .trim(),
      ),
    );
  const stated = document.querySelector('link[rel~=next]');
  /** @param {Element} el */
  const isStatedNext = (el) =>
    el.matches('[rel~=next]') || (stated instanceof HTMLLinkElement && Reflect.get(el, 'href') === stated.href);
  const isShort = (/** @type {Element} */ el) => tidy(el.textContent).length <= 30;
  const named =
    controls.find((el) => says(NEXT_WORDS, el)) ??
    controls.find((el) => isStatedNext(el) || (NEXT_MARK.test(marksOf(el)) && isShort(el)));
  const more = controls.find((el) => (says(MORE_WORDS, el) && tidy(el.textContent)) || MORE_MARK.test(marksOf(el)));
  const number = named || more ? undefined : nextNumber(leaves);
  /** @param {RegExp} sign @param {RegExp} icon */
  const pointing = (sign, icon) =>
    controls.find(
      (el) =>
        sign.test(tidy(el.textContent)) || (!tidy(el.textContent) && document.dir !== 'rtl' && icon.test(hintFor(el))),
    );
  const byAddress = () =>
    controls.filter((el) => pageStep(el) < Infinity).sort((one, other) => pageStep(one) - pageStep(other))[0];
  const el =
    named ??
    more ??
    number ??
    byAddress() ??
    pointing(
      /^[›>❯▶▸→⟩]$|\p{L} ?[›→]$/u,
      /^(navigate next|(keyboard )?(chevron|arrow|angle|caret) (right|forward))$/,
    ) ??
    (number === null ? undefined : pointing(/(^|\p{L} ?)(»|>>)$/u, /^$./));
  return el ? { el, loadsMore: el === more && !named, isOff: isSwitchedOff(el) } : number === null ? null : undefined;
}

/** @param {Element} one @param {Element} other */
const isInLineWith = (one, other) => boxOf(one).left < boxOf(other).right && boxOf(other).left < boxOf(one).right;

/** The controls and the bits of text around a list, the nearest first. Those of another table are left out.
 * @param {Element} start @param {(el: Element) => boolean} isItem */
function* ringsAround(start, isItem) {
  /** @type {Element | null} */
  let inner = null;
  for (let ring = /** @type {Element | null} */ (start); ring; [inner, ring] = [ring, parentOf(ring)]) {
    /** @type {{before: Element[], after: Element[]}} */
    const found = { before: [], after: [] };
    /** @type {'before' | 'after'} */
    let side = 'before';
    const foreign = new Set();
    /** @param {Element} el */
    const visit = (el) => {
      if (el === inner || isItem(el)) return void (side = 'after');
      if (styleOf(el).display === 'none' || el.matches('thead,[role=columnheader],select') || foreign.has(side)) return;
      if (
        inner &&
        isTable(el) &&
        el.querySelector('th,[role=columnheader]') &&
        el.querySelector('td,[role=gridcell],[role=cell]')
      )
        return void foreign.add(side);
      const children = childrenOf(el);
      const isLeaf = isPressable(el) || !children.length || (styleOf(el).cursor === 'pointer' && children.length < 3);
      if (isLeaf && !el.querySelector('a,button')) return void (isShown(el) && found[side].push(el));
      children.forEach(visit);
    };
    childrenOf(ring).forEach(visit);
    yield { before: foreign.has('before') ? [] : found.before, after: found.after };
    if (ring.matches('dialog,[role=dialog]')) return;
  }
}

/**
 * `doubtful` is a button right under the list, in a language whose words are not known. It might add or delete,
 * so it is never pressed unasked. `isFollowed` tells whether any words come after the list.
 * @param {Element} start @param {(el: Element) => boolean} isItem
 * @returns {{onward?: Onward | null, doubtful?: Element, isFollowed: boolean}}
 */
export function pagerOf(start, isItem) {
  /** @type {Element[]} */
  const following = [];
  for (const { before, after } of ringsAround(start, isItem)) {
    let onward = onwardAmong(after);
    // Above a list, "More" and an arrow are a toolbar's.
    if (onward === undefined && before.some((el) => /\d/.test(el.textContent ?? ''))) onward = onwardAmong(before);
    // Elsewhere than right under the list, "Show more" is another's.
    const place = onward?.loadsMore ? after.indexOf(onward.el) : 0;
    const isOurs =
      !onward?.loadsMore ||
      (place >= 0 && following.length + place <= MAX_BEFORE_MORE && isInLineWith(onward.el, start));
    if (onward !== undefined && isOurs) return { onward, isFollowed: true };
    following.push(...after.filter((el) => tidy(el.textContent)).slice(0, 2));
  }
  const language = document.documentElement.lang.toLowerCase().split('-')[0];
  const isLone = following[0] && roleOf(following[0]) === 'button' && !(following[1] && isPressable(following[1]));
  const doubtful =
    isLone && language && !PAGER_LANGUAGES.has(language) && !isSwitchedOff(following[0]) ? following[0] : undefined;
  return { doubtful, isFollowed: following.some((el) => !/load|spinner|sentinel/i.test(marksOf(el) + el.textContent)) };
}
