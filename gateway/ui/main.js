// Trades the ticket for a key, and then keeps the page up to date.
import { details } from '../../extension-lite/question.js';
import { renderAgents } from './agents.js';
import './clients.js';
import { renderGrants } from './grants.js';
import { ask, fill, orderButton, row, tableRow } from './parts.js';
import { renderRequests } from './waterfall.js';

const REFRESH_MS = 1000;

/** @param {import('../../extension-lite/question.js').Question} waiting */
function askRow(waiting) {
  const { id, kind, agent, tabId, site, text, element } = waiting;
  const wishes = {
    approval: `wants to press “${text}”`,
    write: `${element ? 'wants' : 'has a page that wants'} to send ${text}`,
    access: `wants to use “${text}”`,
  };
  const about = `${agent}'s request ${id}`;
  return row(
    `${agent} ${Reflect.get(wishes, kind) ?? `asks: “${text}”`} in tab ${tabId} on ${site}`,
    ...details(waiting, async () => (await ask('picture', { id }).catch(() => null))?.dataUrl),
    orderButton(kind === 'handoff' ? 'Done' : 'Approve', about, 'answer', { id, yes: true }),
    ...(kind === 'write'
      ? [orderButton('Always for this path', about, 'answer', { id, yes: true, always: true })]
      : []),
    orderButton('Decline', about, 'answer', { id, yes: false }),
    orderButton('Show', `the tab of ${about}`, 'show', { tabId }),
  );
}

/** @param {Record<string, string>} entry */
const logRow = ({ time, agent, action, method, tabId, site, patterns, error, ms }) =>
  tableRow(Boolean(error), [
    new Date(time).toLocaleTimeString(),
    agent,
    method ?? action,
    tabId,
    site ?? patterns,
    error ?? 'ok',
    ms,
  ]);

async function render() {
  const state = await ask('state').catch((error) => error);
  const shown = /** @type {HTMLElement} */ (document.querySelector('main'));
  shown.hidden = state instanceof Error;
  if (state instanceof Error) {
    fill('switcher', null, () => []);
    return fill('connection', state.message, () => [state.message]);
  }
  const { stopped, waiting, log } = state;
  document.body.classList.toggle('stopped', Boolean(stopped));
  document.title = `${waiting.length ? `(${waiting.length}) ` : ''}Agent Browser Bridge`;
  fill('connection', stopped, () => [
    stopped ? `Every agent is stopped, by ${stopped.by}.` : `Gateway ${state.version} on port ${state.port}`,
  ]);
  fill('switcher', !stopped, () => [
    stopped ? orderButton('Let the agents go on', '', 'resume') : orderButton('Stop all agents', '', 'pause'),
  ]);
  fill('waiting', waiting, () => waiting.map(askRow));
  fill('log', log[0] ?? null, () => log.map(logRow));
  renderGrants(state.browsers, state.grants, state.misfit);
  // A page that nobody sees keeps no tab awake.
  renderAgents(state.agents, Boolean(stopped) || document.hidden);
  if (!document.hidden) await renderRequests();
}

async function enter() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get('ticket');
  if (!ticket) return;
  history.replaceState(null, '', '/ui');
  const entered = await ask('enter', {}, ticket).catch(() => null);
  if (entered) sessionStorage.setItem('key', entered.key);
}

addEventListener('changed', render);
addEventListener('hashchange', enter);
await enter();
for (;;) {
  await render();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
