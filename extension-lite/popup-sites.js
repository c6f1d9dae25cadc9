// The popup's part in the grants: only it can give the extension a site, or take one from it.
import { button, confirm, known, order, redraw, siteName, tell } from './ui/shell.js';
import { removeButton, siteList } from './ui/sites.js';
import { h } from './ui/view.js';
import { say } from './ui/words.js';

/** @import {Site} from './ui/types.js' */

/** What the extension holds, and the host of the tab in front. */
let here = { origins: /** @type {string[]} */ ([]), hasCookies: false, host: '' };

async function look() {
  const [{ origins = [], permissions = [] }, [tab]] = await Promise.all([
    chrome.permissions.getAll(),
    chrome.tabs.query({ active: true, lastFocusedWindow: true }),
  ]);
  const host = (/^https?:/.test(tab?.url ?? '') && URL.parse(tab.url ?? '')?.hostname) || '';
  here = { origins, hasCookies: permissions.includes('cookies'), host };
  redraw();
}

export function watchPermissions() {
  for (const event of [chrome.permissions.onAdded, chrome.permissions.onRemoved]) event.addListener(look);
  return look();
}

/** @param {string} origin */
const patternOf = (origin) => /:\/\/([^/]*?)(:[\d*]+)?\//.exec(origin)?.[1] ?? '*';

export const ownBrowser = () => known.state?.browsers.find(({ id }) => id === known.own);

/** Without the gateway, the extension's own grants can still be revoked. @returns {Site[]} */
const sites = () =>
  ownBrowser()?.sites ??
  [...Map.groupBy(here.origins, patternOf)].map(([pattern, origins]) => ({
    pattern,
    origins,
    effect: 'allowed',
    pass: [],
  }));

/** The narrowest that covers it. @param {string} host */
function siteOf(host) {
  const covering = sites().filter(({ pattern }) => pattern[0] === '*' && `.${host}`.endsWith(pattern.slice(1)));
  return (
    sites().find(({ pattern }) => pattern === host) ??
    covering.sort((one, other) => other.pattern.length - one.pattern.length)[0]
  );
}

export const isFrontAllowed = () => Boolean(here.host) && siteOf(here.host)?.effect === 'allowed';

/** The browser may ask the person in its turn. @param {chrome.permissions.Permissions} wanted */
const request = (wanted) => chrome.permissions.request(wanted).catch(() => tell(say('browserRefused'), true));

/** A denial would outweigh the grant, so that goes first. @param {string} pattern */
export async function allow(pattern) {
  if (pattern[0] === '*' && !(await confirm(say('askWider', siteName(pattern)), say('yesWider')))) return;
  const site = siteOf(pattern);
  const isOwnDenial = site?.pattern === pattern;
  const lift = () => order(isOwnDenial ? 'deny' : 'allow', { patterns: [pattern], remove: isOwnDenial });
  if (site?.effect !== 'denied' || (await lift())) await request({ origins: [`*://${pattern}/*`] });
}

/** The browser takes every narrower grant with a wide one. It gives those back without asking, as they were given before.
 * @param {Site} site */
async function revoke({ origins }) {
  const others = here.origins.filter((origin) => !origins.includes(origin));
  await chrome.permissions.remove({ origins });
  const { origins: left = [] } = await chrome.permissions.getAll();
  const lost = others.filter((origin) => !left.includes(origin));
  const areBack = !lost.length || (await request({ origins: lost }));
  tell(areBack ? undefined : say('grantsEnded', lost.map(patternOf).join(', ')));
}

/** @param {Site} site */
const siteButtons = (site) => [
  site.effect === 'none' && button('button', 'allow', siteName(site.pattern), () => allow(site.pattern)),
  site.origins.length > 0 && site.effect === 'allowed'
    ? button('button', 'revoke', siteName(site.pattern), () => revoke(site))
    : removeButton(site, 'remove'),
];

export const frontSite = () =>
  here.host &&
  h(
    'section.front',
    {},
    h(
      'div.buttons',
      {},
      h('span.name', {}, say(isFrontAllowed() ? 'siteAllowed' : 'siteRefused', here.host)),
      !isFrontAllowed() && button('button.main', 'allowSite', here.host, () => allow(here.host)),
    ),
  );

export const grantedSites = () =>
  h(
    'section.granted',
    { id: 'granted' },
    h('h2', {}, say('sitesTitle')),
    siteList(sites(), siteButtons),
    !known.state && h('small', {}, say('sitesOffline')),
  );

async function allowCookies() {
  if (await confirm(say('askWider', say('cookies')), say('yesWider'))) await request({ permissions: ['cookies'] });
}

export const wideGrants = () => [
  h(
    'div.buttons',
    {},
    siteOf('*')?.effect !== 'allowed' && button('button', 'allowAll', '', () => allow('*')),
    here.hasCookies
      ? button('button', 'revokeCookies', '', () => chrome.permissions.remove({ permissions: ['cookies'] }))
      : button('button', 'allowCookies', '', allowCookies),
  ),
  here.hasCookies && ownBrowser()?.cookies === false && h('p.soft', {}, say('cookiesDenied')),
];
