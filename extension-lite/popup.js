// The person's controls: stop, what waits for them, sites, and which tab each agent controls.
import { details } from './question.js';
import { LANGUAGE, say } from './words.js';

const ALL_SITES = '*://*/*';
const REFRESH_MS = 1000;

/** @typedef {import('./question.js').Question} Ask */
/** @typedef {{name: string, follows: boolean, tabs: {title: string, url: string, current: boolean}[]}} Agent */
/** @typedef {{allow: string[], levels?: Record<string, string>}} Grants */
/** @typedef {{own: string, browsers: {id: string, profile: string, asked: string[]}[], waiting: Ask[], agents: Agent[], grants: Grants}} State */

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const label = /** @type {HTMLInputElement} */ (part('label'));

/** @param {string} host */
const patternFor = (host) => `*://${host}/*`;

/** @param {string} command @param {object} [request] */
const ask = (command, request = {}) => chrome.runtime.sendMessage({ command, request });

/** @param {string} command @param {object} [request] */
async function order(command, request) {
  const body = await ask(command, request);
  part('failure').textContent = body?.message ?? '';
  await render();
}

/** @param {string} text @param {() => unknown} onclick */
const button = (text, onclick) => Object.assign(document.createElement('button'), { textContent: text, onclick });

/** @param {string} text @param {string | chrome.permissions.Permissions} what An origin, or more. @param {boolean} grants */
const grantButton = (text, what, grants) =>
  button(text, () =>
    chrome.permissions[grants ? 'request' : 'remove'](typeof what === 'string' ? { origins: [what] } : what),
  );

/** @param {string} text @param {...Node} buttons */
function row(text, ...buttons) {
  const item = document.createElement('li');
  item.append(Object.assign(document.createElement('span'), { textContent: text }), ...buttons);
  return item;
}

/** A part that is drawn anew would lose the keyboard's focus. @param {string} id @param {unknown} facts @param {() => Node[]} draw */
function fill(id, facts, draw) {
  const drawn = JSON.stringify(facts);
  if (part(id).dataset.drawn !== drawn) part(id).replaceChildren(...draw());
  part(id).dataset.drawn = drawn;
}

/** @param {Ask} waiting */
function askRow(waiting) {
  const { id, kind, agent, text, site, tabId } = waiting;
  return row(
    say(kind === 'write' && !waiting.element ? 'writeByItself' : kind, agent, text, site),
    ...details(waiting, async () => (await ask('picture', { id }))?.data?.dataUrl),
    button(say(kind === 'handoff' ? 'done' : 'approve'), () => order('answer', { id, yes: true })),
    ...(kind === 'write' ? [button(say('always'), () => order('answer', { id, yes: true, always: true }))] : []),
    button(say('decline'), () => order('answer', { id, yes: false })),
    button(say('show'), () => order('show', { tabId })),
  );
}

/** The gateway keeps it, and the narrowest pattern decides. @param {string} origin @param {Grants} grants */
function levelChoice(origin, { allow, levels = {} }) {
  const hosts = /:\/\/([^/]*?)(:[\d*]+)?\//.exec(origin)?.[1] ?? '*';
  const covers = (/** @type {string} */ each) =>
    each === hosts || (each[0] === '*' && `.${hosts}`.endsWith(each.slice(1)));
  const covering = [...Object.keys(levels), ...allow].filter(covers).sort((one, other) => other.length - one.length);
  const now = levels[covering.includes(hosts) ? hosts : covering[0]] ?? 'full';
  const choice = Object.assign(document.createElement('select'), { ariaLabel: say('levelOf', hosts) });
  choice.append(...['read', 'ask', 'full'].map((level) => new Option(say(level), level, false, level === now)));
  choice.onchange = () => order('level', { patterns: [hosts], level: choice.value });
  return choice;
}

/** @param {Agent} agent */
function controlled({ name, follows, tabs }) {
  const tab = tabs.find(({ current }) => current);
  return [name, follows ? say('follows') : (tab?.title || tab?.url || say('noTab')).slice(0, 70)];
}

/** @param {string[]} agent */
const agentRow = ([agent, tab]) =>
  row(
    `${agent}: ${tab}`,
    button(say('pin'), () => order('steer', { agent })),
    button(say('follow'), () => order('steer', { agent, follow: true })),
  );

/** @param {string[]} asked @param {Grants} [grants] */
async function renderGrants(asked, grants) {
  const { origins = [], permissions = [] } = await chrome.permissions.getAll();
  const [tab] = await chrome.tabs.query({ active: true, lastFocusedWindow: true });
  const host = /^https?:/.test(tab?.url ?? '') ? URL.parse(tab.url ?? '')?.hostname : undefined;
  const all = origins.includes(ALL_SITES);
  const has = origins.includes(patternFor(host ?? ''));
  fill('offers', [host, all, has], () => [
    ...(host && !all ? [grantButton(say(has ? 'revokeSite' : 'allowSite', host), patternFor(host), !has)] : []),
    grantButton(say(all ? 'revokeAll' : 'allowAll'), ALL_SITES, !all),
  ]);
  const open = all ? [] : asked.filter((each) => !origins.includes(patternFor(each)));
  fill('asked', open, () => open.map((each) => row(each, grantButton(say('allow'), patternFor(each), true))));
  /** @param {string} origin */
  const granted = (origin) =>
    row(
      origin === ALL_SITES ? say('allSites') : origin.replace(/^\*:\/\/|\/\*$/g, ''),
      ...(grants ? [levelChoice(origin, grants)] : []),
      grantButton(say('revoke'), origin, false),
    );
  fill('granted', [origins, grants], () => (origins.length ? origins.map(granted) : [row(say('noSite'))]));
  const cookies = permissions.includes('cookies');
  fill('cookies', cookies, () => [
    grantButton(say(cookies ? 'revokeCookies' : 'allowCookies'), { permissions: ['cookies'] }, !cookies),
  ]);
}

async function render() {
  const { state = 'connecting' } = /** @type {{state?: string}} */ (await chrome.storage.session.get('state'));
  const isStopped = state === 'stopped' || (await chrome.storage.local.get('stopWanted')).stopWanted === true;
  document.body.dataset.state = isStopped ? 'stopped' : state;
  fill('connection', [state, isStopped], () => [new Text(say(isStopped ? 'stopped' : state))]);
  fill('switcher', isStopped, () => [
    button(say(isStopped ? 'resume' : 'stop'), () => order(isStopped ? 'resume' : 'pause')),
  ]);

  /** @type {Partial<State>} */
  const {
    own,
    browsers = [],
    waiting = [],
    agents = [],
    grants,
  } = (state !== 'misfit' && (await ask('state'))?.data) || {};
  const browser = browsers.find(({ id }) => id === own);
  fill('waiting', waiting, () => waiting.map(askRow));
  fill('agents', agents.map(controlled), () => agents.map(controlled).map(agentRow));
  part('naming').hidden = !browser;
  label.defaultValue = browser?.profile ?? '';
  await renderGrants(browser?.asked ?? [], grants);
}

document.documentElement.lang = LANGUAGE;
for (const el of document.querySelectorAll('[data-say]')) el.textContent = say(el.getAttribute('data-say') ?? '');
part('unmark').onclick = () => order('unmark');
part('naming').onsubmit = (event) => {
  event.preventDefault();
  order('label', { label: label.value });
};
chrome.permissions.onAdded.addListener(render);
chrome.permissions.onRemoved.addListener(render);
chrome.storage.session.onChanged.addListener(render);
setInterval(render, REFRESH_MS);
render();
