// A word for a control that has no name, from whatever its makers called its picture.

import { allElements, clip, parentOf, styleOf, tidy, words } from '../base/dom.js';
import { WIDGET_ROLES } from '../base/roles.js';

/** Icon sets write `fa-trash`, `icon-trash`, `trash-icon` or `TrashIcon`. */
const ICON_CLASS =
  /(?:^|[-_])(?:fa|bi|mdi|ri|ti|pi|ph|la|bx|ion|lucide|feather|(?:an|oct|glyph|cod|dash)?t?icons?)[-_]+([a-z][\w-]*)$|^(?:\w+-)?([a-z]\w*?)[-_]?icon$/i;
/** These tell of size, style or layout. */
const EMPTY_WORDS = words(
  'a an ant btn button icon icons svg img image link item ui js fa fas far fab fw lg sm xs md xl solid regular light ' +
    'outline outlined rounded filled small large medium only wrapper container root primary secondary default ' +
    'flex inline block left right-align base mui css sc ng tw text true false png gif jpg webp index',
);

/** Its last words, without those that a build tool made up. @param {string | null | undefined} name */
export function wordsIn(name, most = 4) {
  const parts = (name ?? '').replace(/([a-z])([A-Z])/g, '$1 $2').split(/[^\p{L}\p{N}]+/u);
  const isWord = (/** @type {string} */ part) => /^\p{L}{2,20}\d?$/u.test(part) && /[aeiouy]|\P{ASCII}/iu.test(part);
  // A last letter is often the picture itself, as in `bi-x`.
  const isPicture = (/** @type {string} */ part, /** @type {number} */ at) =>
    at === parts.length - 1 && /^[xo]$/.test(part);
  const kept = parts
    .map((part) => part.toLowerCase())
    .filter((part, at) => isPicture(part, at) || (isWord(part) && !EMPTY_WORDS.has(part)));
  return [...new Set(kept)].slice(-most).join(' ');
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

/** Tells a node's ports apart. Empty for a shape that is most of its group. @param {Element} shape @param {Element} group */
function sideOf(shape, group) {
  const [own, whole] = [shape, group].map((el) => el.getBoundingClientRect());
  const across = (own.x + own.width / 2 - whole.x) / whole.width - 0.5;
  const down = (own.y + own.height / 2 - whole.y) / whole.height - 0.5;
  if (Math.max(Math.abs(across), Math.abs(down)) < 0.3) return '';
  return Math.abs(across) >= 0.3 ? (across < 0 ? 'left' : 'right') : down < 0 ? 'top' : 'bottom';
}

/** A shape's label is a text beside it, in a group that has few others. @param {Element} shape */
function shapeHint(shape) {
  let [label, side] = ['', ''];
  for (let group = parentOf(shape), level = 0; group?.localName === 'g' && level < 2 && !label; level++) {
    const texts = group.querySelectorAll('text');
    label = texts.length <= 2 ? tidy([...texts].map((text) => text.textContent).join(' ')) : '';
    side = label && sideOf(shape, group);
    group = parentOf(group);
  }
  const own = ownWords(shape) || wordsIn(shape.classList[0], 1);
  return [label, side, own || (label ? '' : `${shape.getAttribute('fill') ?? ''} ${shape.localName}`)].join(' ');
}

/** Whether a control says nothing in words. What a field holds is no name. @param {Element} el @param {string} role @param {string} name */
export function needsHint(el, role, name) {
  const hasWords = (/** @type {string | null} */ text) => /[\p{L}\p{N}]/u.test(text ?? '');
  if (hasWords(name) || !(WIDGET_ROLES.has(role) || /^(generic|img|menu)$/.test(role))) return false;
  return el.matches('input,textarea,select,[contenteditable]') || !hasWords(el.textContent);
}

/** The empty string where nothing tells. @param {Element} el */
export function hintFor(el) {
  if (el instanceof SVGElement && el.localName !== 'svg') return clip(tidy(shapeHint(el)), 60);
  const parts =
    el.childElementCount > 4
      ? [el]
      : [
          el,
          ...allElements(el)
            .slice(0, 6)
            .filter((part) => part.localName === 'use' || part.checkVisibility({ visibilityProperty: true })),
        ];
  const isPlain = !el.childElementCount && !el.matches('input,select,textarea,button');
  const colour = isPlain && el instanceof HTMLElement ? el.style.backgroundColor : '';
  const hint =
    parts.map(pictureOf).find(Boolean) ||
    colour ||
    (el.matches('[type=radio]') && wordsIn(el.getAttribute('value'))) ||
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
