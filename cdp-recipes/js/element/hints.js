// A word for a control that has no name, from whatever its makers called its picture.

import { allElements, clip, parentOf, styleOf, tidy, words } from '../base/dom.js';

/** Icon sets write `fa-trash`, `icon-trash`, `trash-icon` or `TrashIcon`. */
const ICON_CLASS =
  /(?:^|[-_])(?:fa|bi|mdi|ri|ti|pi|ph|la|bx|ion|lucide|feather|(?:an|oct|glyph|cod|dash)?t?icons?)[-_]+([a-z][\w-]*)$|^(?:\w+-)?([a-z]\w*?)[-_]?icon$/i;
/** These tell of size, style or layout. */
const EMPTY_WORDS = words(
  'a an btn button icon icons svg img image link item ui js fa fas far fab fw lg sm xs md xl solid regular light ' +
    'outline outlined rounded filled small large medium only wrapper container root primary secondary default ' +
    'flex inline block left right-align base mui css sc ng tw text true false png gif jpg webp index',
);

/** Its words, without those that a build tool made up. @param {string | null | undefined} name */
function wordsIn(name) {
  const parts = (name ?? '').replace(/([a-z])([A-Z])/g, '$1 $2').split(/[^\p{L}\p{N}]+/u);
  const isWord = (/** @type {string} */ part) => /^\p{L}{2,20}\d?$/u.test(part) && /[aeiouy]|\P{ASCII}/iu.test(part);
  const kept = parts.map((part) => part.toLowerCase()).filter((part) => isWord(part) && !EMPTY_WORDS.has(part));
  return [...new Set(kept)].slice(-4).join(' ');
}

/** @param {string | null | undefined} address */
const fileIn = (address) =>
  address?.includes('data:') ? '' : wordsIn(/([^/#"]*?)(\.\w+)?(\?.*)?\/?("\))?$/.exec(address ?? '')?.[1]);

/** @param {Element} el */
function pictureOf(el) {
  const icons = [...el.classList]
    .map((name) => ICON_CLASS.exec(name))
    .map((found) => wordsIn(found?.[1] ?? found?.[2]));
  return (
    tidy(el.getAttribute('title') ?? el.getAttribute('data-tooltip') ?? el.getAttribute('data-tooltip-content')) ||
    wordsIn(el.getAttribute('data-icon') ?? el.getAttribute('icon')) ||
    icons.filter(Boolean).slice(0, 2).join(' ') ||
    (el.localName === 'svg' && wordsIn(el.getAttribute('data-testid'))) ||
    (el.matches('use,image,img') &&
      fileIn(el.getAttribute('src') ?? el.getAttribute('href') ?? el.getAttribute('xlink:href'))) ||
    [styleOf(el).backgroundImage, styleOf(el).content]
      .map((image) => (/^url/.test(image) ? fileIn(image) : ''))
      .join('')
  );
}

/** @param {Element} el */
const ownWords = (el) =>
  ['data-testid', 'data-action', 'name', 'id'].map((name) => wordsIn(el.getAttribute(name))).find(Boolean) ?? '';

/** A shape's label is a text beside it, in a group that has few others. @param {Element} shape */
function shapeHint(shape) {
  let label = '';
  for (let group = parentOf(shape), level = 0; group?.localName === 'g' && level < 2 && !label; level++) {
    const texts = group.querySelectorAll('text');
    label = texts.length <= 2 ? tidy([...texts].map((text) => text.textContent).join(' ')) : '';
    group = parentOf(group);
  }
  const own = ownWords(shape) || wordsIn(shape.classList[0]);
  return [label, own || (label ? '' : `${shape.getAttribute('fill') ?? ''} ${shape.localName}`)].join(' ');
}

/** The empty string where nothing tells. @param {Element} el */
export function hintFor(el) {
  if (el instanceof SVGElement && el.localName !== 'svg') return clip(tidy(shapeHint(el)), 60);
  const parts = el.childElementCount > 4 ? [el] : [el, ...allElements(el).slice(0, 6)];
  const isPlain = !el.childElementCount && !el.matches('input,select,textarea,button');
  const colour = isPlain && el instanceof HTMLElement ? el.style.backgroundColor : '';
  const hint =
    parts.map(pictureOf).find(Boolean) ||
    colour ||
    ownWords(el) ||
    fileIn(el.getAttribute('href')?.replace(/^javascript:.*/is, '')) ||
    (el.matches('input,select,textarea')
      ? ''
      : wordsIn(
          [...el.classList]
            .filter((name) => !/[\d:[]/.test(name))
            .slice(0, 2)
            .join(' '),
        ));
  return clip(hint, 60);
}
