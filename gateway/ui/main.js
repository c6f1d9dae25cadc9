// The dashboard: its views, beside what waits for the person, under a head that has Stop.
import { waiting } from '../../extension-lite/ui/question.js';
import { head, known, redraw, start } from '../../extension-lite/ui/shell.js';
import { teaching } from '../../extension-lite/ui/teaching.js';
import { h } from '../../extension-lite/ui/view.js';
import { say } from '../../extension-lite/ui/words.js';
import { clientsView } from './clients.js';
import { send, stayConnected, turn } from './gateway.js';
import { allowSite, sitesView } from './grants.js';
import { historyView } from './history.js';
import { liveView } from './live.js';
import { closeRequests, requestsView } from './requests.js';

/** @type {Record<string, (state: import('../../extension-lite/ui/types.js').State) => import('../../extension-lite/ui/types.js').Content>} */
const VIEWS = { live: liveView, history: historyView, sites: sitesView, clients: clientsView };

let current = 'live';

/** @param {string} name */
function viewButton(name) {
  const onclick = () => {
    current = name;
    closeRequests();
    redraw();
  };
  return h(
    'button.quiet',
    { key: name, 'aria-current': name === current ? 'page' : undefined, onclick },
    say(`view.${name}`),
  );
}

function view() {
  const { state } = known;
  document.title = `${state?.badge.waiting ? `(${state.badge.waiting}) ` : ''}${say('title')}`;
  if (!state) return head();
  const pending = [
    teaching(state.teaching),
    waiting(state, (browser, host) => (browser.grantedOrigins ? undefined : () => allowSite({ patterns: [host] }))),
  ].filter(Boolean);
  return [
    head(h('nav', {}, Object.keys(VIEWS).map(viewButton))),
    h(
      'div.page',
      {},
      pending.length > 0 && h('aside', {}, pending),
      h('main', { key: current }, requestsView() ?? VIEWS[current](state)),
    ),
  ];
}

start({ name: 'dashboard', send, turn, view });
addEventListener('visibilitychange', redraw);
stayConnected();
