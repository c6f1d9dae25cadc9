// The browsers, and what may be reached in them.
import { ask, attempt, fill, make, orderButton, part, row } from './parts.js';

/** @typedef {{id: string, name: string, profile: string, link: string, grantedOrigins: string[] | null, asked: string[]}} Browser */
/** @typedef {{allow: string[], deny: string[], files: boolean, cookies: boolean | null,
 *   levels?: Record<string, string>, pass?: Record<string, string[]>}} Rules */

/** @param {Browser} browser */
function browserRows({ id, name, profile, link, grantedOrigins, asked }) {
  const grants = grantedOrigins
    ? `Its popup grants: ${grantedOrigins.join(', ') || 'no site yet'}`
    : `It has the grants of this page.`;
  const about = make(
    'span',
    {},
    make('b', {}, profile),
    ` ${name} by ${link}${profile === id ? '' : ` (${id})`}`,
    make('br', {}),
    make('small', {}, grants),
  );
  /** @param {string} host */
  const wanted = (host) =>
    grantedOrigins
      ? row(`An agent asked for ${host}. Allow it in the extension's popup.`)
      : row(`An agent asked for ${host}`, orderButton('Allow', host, 'allow', { patterns: [host] }));
  return [row(about), ...asked.map(wanted)];
}

/** @param {string} pattern @param {string} now */
function levelChoice(pattern, now) {
  const levels = Object.entries({ read: 'Read only', ask: 'Ask me', full: 'Full' });
  const options = levels.map(([level, words]) => new Option(words, level, false, level === now));
  const choice = Object.assign(document.createElement('select'), { ariaLabel: `Level of ${pattern}` });
  choice.append(...options);
  choice.onchange = () => attempt(ask('level', { patterns: [pattern], level: choice.value }));
  return choice;
}

/** @param {string} name @param {boolean} isAllowed @param {object} request @param {...Node} more */
const rule = (name, isAllowed, request, ...more) =>
  row(
    `${name}: ${isAllowed ? 'allowed' : 'denied'}`,
    ...more,
    orderButton(isAllowed ? 'Deny' : 'Allow', name, isAllowed ? 'deny' : 'allow', request),
  );

/** @param {Browser[]} browsers @param {Rules} rules @param {string | null} misfit */
export function renderGrants(browsers, rules, misfit) {
  const none = row(misfit ?? 'None is connected. Run “abb setup”.');
  fill('browsers', [browsers, misfit], () => (browsers.length ? browsers.flatMap(browserRows) : [none]));
  const { levels = {}, pass = {} } = rules;
  /** @param {string} site @param {string} passed */
  const passRow = (site, passed) =>
    row(`${site}: ${passed} passes`, orderButton('Remove', passed, 'level', { patterns: [site], unpass: [passed] }));
  fill('grants', rules, () => [
    ...rules.allow.map((site) => rule(site, true, { patterns: [site] }, levelChoice(site, levels[site] ?? 'full'))),
    ...Object.keys(levels)
      .filter((site) => !rules.allow.includes(site))
      .map((site) => row(`${site}: where it is granted`, levelChoice(site, levels[site]))),
    ...Object.entries(pass).flatMap(([site, all]) => all.map((passed) => passRow(site, passed))),
    ...rules.deny.map((pattern) => rule(pattern, false, { patterns: [pattern] })),
    rule('Local files', rules.files, { files: true }),
    rule('Cookies, without the extension', rules.cookies === true, { cookies: true }),
  ]);
}

const form = /** @type {HTMLFormElement} */ (part('granting'));
form.addEventListener('submit', (event) => {
  event.preventDefault();
  const granting = ask(event.submitter?.getAttribute('value') ?? 'allow', {
    patterns: [new FormData(form).get('pattern')],
    level: new FormData(form).get('level'),
  });
  attempt(granting.then(() => form.reset()));
});
