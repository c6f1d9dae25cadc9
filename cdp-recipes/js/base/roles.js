// ARIA roles and states, as Chrome computes them.

import { closestOf, isWithin, parentOf, styleOf, words } from './dom.js';
import { unclobbered } from './forms.js';

export const WIDGET_ROLES = words(
  'button link textbox searchbox combobox checkbox radio switch slider spinbutton listbox option ' +
    'menuitem menuitemcheckbox menuitemradio tab treeitem scrollbar',
);
const OTHER_ROLES = words(
  'alert alertdialog application article banner blockquote caption cell columnheader complementary contentinfo ' +
    'definition dialog document feed figure form grid gridcell group heading img list listitem log main marquee ' +
    'math menu menubar meter navigation note paragraph progressbar radiogroup region row rowheader search ' +
    'separator status table tablist tabpanel term timer toolbar tooltip tree treegrid',
);
/** The browser draws its own picker for these. */
export const PICKER_TYPES = /^(date|time|datetime-local|month|week|color)$/;
export const CHECKABLE_ROLES = words('checkbox radio switch menuitemcheckbox menuitemradio');

/** @param {string} pairs Such as `td:cell`. */
const table = (pairs) => new Map(pairs.split(' ').map((pair) => /** @type {[string, string]} */ (pair.split(':'))));

const TAG_ROLES = table(
  'article:article aside:complementary blockquote:blockquote button:button caption:caption dd:definition ' +
    'details:group dialog:dialog dt:term fieldset:group figure:figure form:form h1:heading h2:heading h3:heading ' +
    'h4:heading h5:heading h6:heading hr:separator li:listitem main:main menu:list meter:meter nav:navigation ' +
    'ol:list optgroup:group option:option output:status p:paragraph progress:progressbar search:search ' +
    'section:region table:table td:cell textarea:textbox tr:row ul:list iframe:iframe frame:iframe ' +
    'canvas:canvas video:video audio:audio svg:img',
);
const INPUT_ROLES = table(
  'button:button submit:button reset:button image:button file:button checkbox:checkbox radio:radio ' +
    'range:slider number:spinbutton search:searchbox',
);

/** @param {Element} el */
export function isEditingHost(el) {
  if (!(el instanceof HTMLElement)) return false;
  if (/** @type {{editContext?: unknown}} */ (el).editContext) return true;
  if (el.localName === 'body' && document.designMode === 'on') return true;
  return (
    el.hasAttribute('contenteditable') && el.isContentEditable && !unclobbered(el.parentElement)?.isContentEditable
  );
}

/** @param {Element} el */
function implicitRole(el) {
  if (el instanceof HTMLInputElement) {
    if (el.type === 'checkbox' && el.hasAttribute('switch')) return 'switch';
    const role = INPUT_ROLES.get(el.type) ?? 'textbox';
    return el.list && /box$|^spin/.test(role) && role !== 'checkbox' ? 'combobox' : role;
  }
  if (el instanceof HTMLSelectElement) return el.multiple || el.size > 1 ? 'listbox' : 'combobox';
  switch (el.localName) {
    case 'a':
    case 'area':
      return el.hasAttribute('href') || el.hasAttribute('xlink:href') ? 'link' : '';
    case 'img':
      return el.getAttribute('alt') === '' ? '' : 'img';
    case 'summary':
      return el.parentNode instanceof HTMLDetailsElement ? 'button' : '';
    case 'th':
      return el.getAttribute('scope') === 'row' ||
        (el.parentElement?.querySelector('td') && !el.matches('[scope=col],thead th'))
        ? 'rowheader'
        : 'columnheader';
    case 'header':
    case 'footer':
      if (closestOf(el, (each) => each.matches('article,aside,main,nav,section'))) return '';
      return el.localName === 'header' ? 'banner' : 'contentinfo';
    default:
      return TAG_ROLES.get(el.localName) ?? '';
  }
}

/** The empty string for an element that has none. @param {Element} el */
export function roleOf(el) {
  if (!el.hasAttributes()) return el.localName === 'body' && isEditingHost(el) ? 'textbox' : implicitRole(el);
  const stated = el.getAttribute('role')?.toLowerCase().split(/\s+/) ?? [];
  for (const role of stated) {
    if (WIDGET_ROLES.has(role)) return role;
    if (OTHER_ROLES.has(role) && !isEditingHost(el) && !el.matches('iframe')) return role;
    if (role === 'image') return 'img';
    if (/^doc-(backlink|noteref|biblioref|glossref)$/.test(role)) return 'link';
  }
  if (isEditingHost(el)) return 'textbox';
  const role = implicitRole(el);
  const waived = stated.includes('none') || stated.includes('presentation');
  return waived && !WIDGET_ROLES.has(role) && role !== 'iframe' ? '' : role;
}

/** The control that a click on this element works. @param {Element | null} el */
export const controlAround = (el) => closestOf(el, (each) => WIDGET_ROLES.has(roleOf(each)));

/** Whether a press does something, as against leading somewhere or choosing.
 * @param {Element} el @param {string} role @param {string} name */
export function actsAsButton(el, role, name) {
  if (role === 'link') {
    const href = el.getAttribute('href') ?? '#';
    return /^(#!?$|javascript:)/i.test(href) || el.matches('[data-method],[data-turbo-method]');
  }
  if (WIDGET_ROLES.has(role) || name.length > 40 || controlAround(el)) return /^(button|menuitem)$/.test(role);
  return styleOf(el).cursor === 'pointer' || closestOf(el, (each) => each.hasAttribute('onclick')) !== null;
}

/** @param {Element} el */
export function isDisabled(el) {
  return el.matches(':disabled') || closestOf(el, (each) => each.getAttribute('aria-disabled') === 'true') !== null;
}

/** @param {Element} el @returns {boolean | 'mixed'} */
export function checkedOf(el) {
  if (el instanceof HTMLInputElement && /^(checkbox|radio)$/.test(el.type)) {
    return el.indeterminate && el.type === 'checkbox' ? 'mixed' : el.checked;
  }
  const stated = el.getAttribute('aria-checked') ?? el.getAttribute('aria-pressed');
  return stated === 'mixed' ? stated : stated === 'true';
}

/** @param {Element} el */
export function isSelected(el) {
  return el instanceof HTMLOptionElement ? el.selected : el.getAttribute('aria-selected') === 'true';
}

/** @param {Element} el */
export function isExpanded(el) {
  const parent = parentOf(el);
  if (el.localName === 'summary' && parent instanceof HTMLDetailsElement) return parent.open;
  const popover = el instanceof HTMLButtonElement && el.popoverTargetElement;
  if (popover && !isWithin(el, popover)) return popover.matches(':popover-open');
  return el.getAttribute('aria-expanded') === 'true';
}

/** Such as ` [checked] [disabled]`. @param {Element} el @param {string} role */
export function statesOf(el, role) {
  if (role === 'heading') return ` [level=${Number(el.getAttribute('aria-level') ?? el.localName[1]) || 2}]`;
  const isWidget = WIDGET_ROLES.has(role);
  if (!isWidget && role !== 'row' && role !== 'gridcell') return '';
  const checked = (CHECKABLE_ROLES.has(role) || role === 'button' || el.hasAttribute('aria-checked')) && checkedOf(el);
  let states = checked ? ` [${role === 'button' ? 'pressed' : 'checked'}${checked === 'mixed' ? '=mixed' : ''}]` : '';
  if (isWidget && isDisabled(el)) states += ' [disabled]';
  if (isExpanded(el)) states += ' [expanded]';
  if (isSelected(el)) states += ' [selected]';
  if (role === 'link') return states;
  if (el instanceof HTMLInputElement && PICKER_TYPES.test(el.type)) states += ` [type=${el.type}]`;
  if (el.matches('input[readonly],textarea[readonly],[aria-readonly=true]')) states += ' [readonly]';
  if (el.matches('[aria-invalid=true],:user-invalid')) states += ' [invalid]';
  return states;
}
