// What waits for the person: questions, and the sites that agents asked for.
import { ask, button, order } from './shell.js';
import { h } from './view.js';
import { say } from './words.js';

/** @import {Browser, Question, State} from './types.js' */

/** The element with its page and its picture, and then the request's fields. @param {Question} question */
function details({ id, title, element, around, body, fields = [] }) {
  /** @param {HTMLImageElement} image */
  const onCreate = async (image) => (image.src = (await ask('picture', { id })).data?.dataUrl ?? 'data:,');
  const pairs = fields.map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]);
  return [
    element && [
      h('p.soft', {}, `${title}: `, h('b', {}, element)),
      around && h('blockquote', { tabIndex: 0 }, around),
      h('img.scene', { alt: element, onCreate }),
    ],
    pairs.length ? h('dl', { tabIndex: 0 }, pairs) : body && h('pre', { tabIndex: 0 }, body),
  ];
}

/** @param {Question} question */
function questionCard(question) {
  const { id, kind, agent, text, site, tabId, element } = question;
  const about = say('requestOf', agent, site);
  /** @param {object} how */
  const answer = (how) => () => order('answer', { id, ...how });
  return h(
    'li.question',
    { key: id },
    h('p.lead', {}, say(`ask.${kind === 'write' && !element ? 'writeByItself' : kind}`, agent, text, site)),
    details(question),
    h(
      'div.buttons',
      {},
      button('button.main', kind === 'handoff' ? 'done' : 'approve', about, answer({ yes: true })),
      button('button', 'decline', about, answer({ yes: false })),
      kind === 'write' && button('button', 'always', about, answer({ yes: true, always: true })),
      button('button.quiet', 'show', about, () => order('show', { tabId })),
    ),
  );
}

/** `allower` gives the way to allow a host in a browser, where this page has one.
 * @param {State} state @param {(browser: Browser, host: string) => (() => unknown) | undefined} allower */
export function waiting({ waiting, browsers }, allower) {
  const requests = browsers.flatMap((each) =>
    each.requests.map(({ host, agent, times }) => {
      const allow = allower(each, host);
      return h(
        'li.question',
        { key: `${each.id} ${host}` },
        h('p.lead', {}, say('ask.site', agent, host), times > 1 && h('span.soft', {}, ` ×${times}`)),
        !allow && h('p.soft', {}, say(each.grantedOrigins ? 'allowInPopupOf' : 'allowInDashboard', each.profile)),
        h(
          'div.buttons',
          {},
          allow && button('button.main', 'allow', host, allow),
          button('button', 'dismiss', host, () => order('dismiss', { host })),
        ),
      );
    }),
  );
  const all = [...waiting.map(questionCard), ...requests];
  const title = say('waitingTitle', all.length);
  return all.length > 0 && h('section.waiting', { id: 'waiting' }, h('h2', { role: 'alert' }, title), h('ul', {}, all));
}
