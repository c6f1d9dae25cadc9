// The grants as they hold in one browser, a row for each pattern.
import { button, order, siteName } from './shell.js';
import { h } from './view.js';
import { say } from './words.js';

/** @import {Site} from './types.js' */

/** @param {Record<string, any>} props */
export const levelList = (props) =>
  h(
    'select',
    props,
    ['read', 'ask', 'full'].map((value) => h('option', { value }, say(`level.${value}`))),
  );

/** Takes the gateway's rule away. @param {Site} site @param {string} key */
export const removeButton = ({ pattern, effect }, key) =>
  button('button', key, siteName(pattern), () =>
    order(effect === 'denied' ? 'deny' : 'allow', { patterns: [pattern], remove: true }),
  );

/** @param {Site} site @param {import('./types.js').Content} buttons */
function siteRow({ pattern, effect, level, origins, pass }, buttons) {
  const [patterns, name] = [[pattern], siteName(pattern)];
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => order('level', { patterns, level: target.value });
  // The browser's own settings can grant one scheme or one port.
  const isWhole = !origins.length || origins.includes(`*://${pattern}/*`);
  /** @param {string} rule */
  const passRow = (rule) =>
    h(
      'div.pass',
      { key: rule },
      h('small', {}, say('passes', rule)),
      button('button.quiet', 'remove', rule, () => order('level', { patterns, unpass: [rule] })),
    );
  return h(
    'li.site',
    { key: pattern },
    h('span.name', {}, name, !isWhole && h('small', {}, origins.join(', '))),
    effect !== 'allowed' && h(`span.tag.${effect === 'denied' ? 'bad' : 'plain'}`, {}, say(`effect.${effect}`)),
    effect === 'allowed' && level && levelList({ ariaLabel: say('levelOf', name), value: level, onchange }),
    buttons,
    pass.map(passRow),
  );
}

/** @param {Site[]} sites @param {(site: Site) => import('./types.js').Content} buttonsOf */
export const siteList = (sites, buttonsOf) =>
  h(
    'ul.sites',
    {},
    sites.map((site) => siteRow(site, buttonsOf(site))),
    !sites.some(({ effect }) => effect === 'allowed') && h('li.soft', {}, say('noSite')),
  );
