// What the popup and the dashboard have in common: the state, the way to the gateway, and the head of the page with Stop.
import { steadily } from './press.js';
import { draw, h } from './view.js';
import { LANGUAGE, say, sayFailure, sayStatus } from './words.js';

/** @import {Content, Known, Reply} from './types.js' */

/**
 * @typedef {object} Surface
 * @property {'popup' | 'dashboard'} name
 * @property {(command: string, request: object) => Promise<Reply | null>} send Null where there is no gateway.
 * @property {(stopped: boolean) => unknown} turn Presses Stop or Resume, and keeps that until the gateway has it.
 * @property {() => Content} view
 */

/** @type {Surface} */
let surface;
/** @type {Known} */
export let known = { link: 'connecting' };
/** @type {{text: string, isBad: boolean} | undefined} */
let notice;
/** @type {{text: string, yes: string, answer: (yes: boolean) => void} | undefined} */
let confirmation;

export const redraw = () => steadily(() => draw(document.body, surface.view()));

/** A state that is not live is not shown at all. @param {Known} now */
export function show(now) {
  known = { ...now, state: now.link === 'live' ? now.state : undefined };
  redraw();
}

/** @param {Surface} own */
export function start(own) {
  surface = own;
  document.documentElement.lang = LANGUAGE;
  addEventListener('keydown', (event) => {
    if (event.key !== 'Escape' || !confirmation) return;
    event.preventDefault();
    confirmation.answer(false);
  });
  redraw();
}

/** It stays until the person's next change, or until they close it. @param {string} [text] @param {boolean} [isBad] */
export function tell(text, isBad = false) {
  notice = text ? { text, isBad } : undefined;
  redraw();
}

/** @param {string} command @param {object} [request] @returns {Promise<Reply>} */
export const ask = async (command, request = {}) =>
  (known.link === 'live' && (await surface.send(command, request))) || { ok: false, error: 'gateway_unavailable' };

/** Asks the person again. @param {string} text @param {string} yes @returns {Promise<boolean>} */
export function confirm(text, yes) {
  confirmation?.answer(false);
  const focused = document.activeElement;
  return new Promise((resolve) => {
    /** @param {boolean} isSure */
    const answer = (isSure) => {
      confirmation = undefined;
      redraw();
      if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
      resolve(isSure);
    };
    confirmation = { text, yes, answer };
    redraw();
  });
}

/** @param {string} pattern */
export const siteName = (pattern) => (pattern === '*' ? say('allSites') : pattern);

/** A change that the person asks for. Its failure is shown, and where it widens a grant they are asked again.
 * Gives the reply's data, or undefined. @param {string} command @param {object} [request] */
export async function order(command, request = {}) {
  let reply = await ask(command, { ...request, unlessWider: true });
  if (reply.wider) {
    const { patterns, files, cookies } = reply.wider;
    const wider = [...patterns.map(siteName), files && say('files'), cookies && say('cookies')].filter(Boolean);
    if (!(await confirm(say('askWider', wider.join(', ')), say('yesWider')))) return undefined;
    reply = await ask(command, request);
  }
  const ended = reply.data?.ended ?? [];
  if (reply.ok) tell(ended.length ? say('grantsEnded', ended.join(', ')) : undefined);
  else tell(sayFailure(command, reply), true);
  return reply.data;
}

/** @param {string} kind `button`, and its classes. @param {string} key Its words.
 * @param {string} about What tells it from its likes, to the ear too. @param {() => unknown} onclick */
export const button = (kind, key, about, onclick) =>
  h(kind, { key, type: 'button', ariaLabel: `${say(key)} ${about}`.trim(), onclick }, say(key));

function switchButton() {
  const isStopped = known.press?.stopped ?? known.badge?.state === 'stopped';
  const props = { key: 'switch', 'data-urgent': isStopped ? undefined : '', onclick: () => surface.turn(!isStopped) };
  return h(`button.switch.${isStopped ? 'go' : 'stop'}`, props, say(isStopped ? 'resume' : 'stop'));
}

/** It stays in view. @param {Content} [middle] */
export function head(middle) {
  const { link, badge, press, state } = known;
  const by = state?.stopped && say(`by ${state.stopped.by}`);
  const [status, next] = sayStatus(known, surface.name);
  const tone = link === 'live' ? badge?.state : press?.stopped ? 'stopped' : 'off';
  const { text, yes, answer } = confirmation ?? {};
  return h(
    'header',
    {},
    h(
      'div.bar',
      {},
      h('h1', {}, h('img', { src: surface.name === 'popup' ? 'icons/32.png' : '/ui/icon.png', alt: '' }), say('title')),
      middle,
      h(`p.link-status.${tone}`, { key: 'status', role: 'status' }, by ? say('stoppedBy', by) : status),
      link !== 'locked' && switchButton(),
    ),
    next && h('p.note', { role: 'status' }, next),
    notice &&
      h(
        `div.note.${notice.isBad ? 'bad' : 'warn'}`,
        { key: 'notice', role: 'alert' },
        h('span', {}, notice.text),
        button('button.quiet', 'close', '', () => tell()),
      ),
    answer &&
      h(
        'div.note.warn',
        { key: text, role: 'alertdialog', ariaLabel: text },
        h('span', {}, text),
        h('button', { onclick: () => answer(false), onCreate: focus }, say('cancel')),
        h('button.main', { onclick: () => answer(true) }, yes),
      ),
  );
}

/** @param {HTMLElement} el */
export const focus = (el) => el.focus({ preventScroll: true });
