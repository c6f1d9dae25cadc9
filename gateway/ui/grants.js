// The grants in each browser, and the form that changes them.
import { button, order, siteName, tell } from '../../extension-lite/ui/shell.js';
import { levelList, removeButton, siteList } from '../../extension-lite/ui/sites.js';
import { h } from '../../extension-lite/ui/view.js';
import { say } from '../../extension-lite/ui/words.js';

/** @import {Browser, Site, State} from '../../extension-lite/ui/types.js' */

/** Says so where that has no effect. @param {object} request */
export async function allowSite(request) {
  /** @type {State & {patterns: string[]} | undefined} */
  const after = await order('allow', request);
  const isRefused = (/** @type {Site} */ { pattern, effect }) => after?.patterns.includes(pattern) && effect === 'none';
  const lacking = after?.browsers.filter(({ sites }) => sites.some(isRefused)).map(({ profile }) => profile);
  if (after && lacking?.length) tell(say('noEffectIn', after.patterns.map(siteName).join(', '), lacking.join(', ')));
  return after;
}

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
async function onSubmit(event) {
  event.preventDefault();
  const { pattern, level } = Object.fromEntries(new FormData(event.target));
  const isDenial = event.submitter?.getAttribute('value') === 'deny';
  const after = await (isDenial ? order('deny', { patterns: [pattern] }) : allowSite({ patterns: [pattern], level }));
  if (after) Reflect.set(event.target.elements[0], 'value', '');
}

const siteForm = () =>
  h(
    'form.buttons',
    { onsubmit: onSubmit },
    h('input', { name: 'pattern', ariaLabel: say('site'), placeholder: 'example.com', required: true }),
    levelList({
      name: 'level',
      ariaLabel: say('level'),
      onCreate: (/** @type {HTMLSelectElement} */ list) => (list.value = 'full'),
    }),
    h('button.main', { value: 'allow' }, say('allow')),
    h('button', { value: 'deny' }, say('deny')),
  );

/** What the extension grants can only be denied from here. @param {Site} site */
const siteButtons = (site) =>
  site.effect === 'allowed' && site.origins.length > 0
    ? button('button', 'deny', siteName(site.pattern), () => order('deny', { patterns: [site.pattern] }))
    : removeButton(site, site.effect === 'allowed' ? 'revoke' : 'remove');

/** @param {'files' | 'cookies'} name @param {boolean} isAllowed @param {boolean} [canChange] */
const extraRow = (name, isAllowed, canChange = true) =>
  h(
    'li.site',
    { key: name },
    h('span.name', {}, say(name)),
    h(`span.tag${isAllowed ? '.good' : ''}`, {}, say(isAllowed ? 'effect.allowed' : 'notAllowed')),
    canChange &&
      button('button', isAllowed ? 'revoke' : 'allow', say(name), () =>
        order('allow', { [name]: true, remove: isAllowed }),
      ),
  );

/** @param {Browser} browser @param {State} state */
const ownGrants = ({ id, profile, sites, files, cookies }, { grants }) =>
  h(
    'section.grants',
    { key: id },
    h('h2', {}, say('sitesIn', profile)),
    h('p.soft', {}, say('sitesByPopup')),
    siteList(sites, siteButtons),
    h('ul.extras', {}, extraRow('files', files, files === grants.files), extraRow('cookies', cookies, false)),
  );

/** @param {State} state */
export function sitesView(state) {
  const { browsers, sites, grants } = state;
  const [own, rest] = [true, false].map((has) =>
    browsers.filter(({ grantedOrigins }) => Boolean(grantedOrigins) === has),
  );
  return [
    h('section.add', {}, siteForm()),
    own.map((browser) => ownGrants(browser, state)),
    (rest.length > 0 || !own.length) &&
      h(
        'section.grants',
        {},
        h('h2', {}, rest.length ? say('sitesIn', rest.map(({ profile }) => profile).join(', ')) : say('sitesWithout')),
        siteList(sites, siteButtons),
        h('ul.extras', {}, extraRow('files', grants.files), extraRow('cookies', grants.cookies === true)),
      ),
  ];
}
