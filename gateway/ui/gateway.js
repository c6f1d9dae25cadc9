// The way to the gateway: the page's key, its commands, and the state that is pushed to it.
//
// The key lasts for one run of the gateway, and through a reload of this page. The seed from which the next is made is only
// ever in memory, since another program could take the port and serve this address.
import { show } from '../../extension-lite/ui/shell.js';
import { sign } from '../../extension-lite/ui/sign.js';

const RETRY_MS = 250;
/** The gateway speaks every second. */
const STALL_MS = 3500;

/** @type {{page: string, seed: string} | undefined} */
let entered;
/** @type {import('../../extension-lite/ui/types.js').Known} */
const known = { link: 'connecting', press: JSON.parse(sessionStorage.getItem('press') ?? 'null') ?? undefined };

/** @param {Partial<typeof known>} news */
function learn(news) {
  Object.assign(known, news);
  if (news.badge && known.press && known.press.at <= news.badge.lastWord) known.press = undefined;
  sessionStorage.setItem('press', JSON.stringify(known.press ?? null));
  show(known);
}

const ownKey = () => sessionStorage.getItem('key') ?? '';

/** @param {string} command @param {object} [request] @param {string} [key] */
export const send = (command, request = {}, key = ownKey()) =>
  fetch(`/ui/do/${command}`, { method: 'POST', headers: { 'X-ABB-Person': key }, body: JSON.stringify(request) })
    .then((reply) => reply.json())
    .catch(() => null);

const passPressOn = () => known.press && send(known.press.stopped ? 'pause' : 'resume', { at: known.press.at });

/** @param {boolean} stopped */
export function turn(stopped) {
  learn({ press: { stopped, at: Date.now() } });
  passPressOn();
}

/** The address has a ticket when `abb ui` has opened it. */
async function renewKey() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get('ticket');
  if (ticket) {
    history.replaceState(null, '', '/ui');
    entered = (await send('enter', {}, ticket))?.data ?? entered;
  }
  // It comes before the socket in any case: the browser delays each socket after one that has failed.
  const run = await (await fetch('/ui/run', { cache: 'no-store' })).text();
  if (entered)
    sessionStorage.setItem('key', `${entered.page}.${await sign(entered.seed, 'dashboard', location.port, run)}`);
}

/** Gives why it has ended. @param {() => void} heard @returns {Promise<string>} */
async function readStates(heard) {
  await renewKey();
  passPressOn();
  const socket = new WebSocket(`ws://${location.host}/ui/watch`);
  socket.onopen = () => socket.send(ownKey());
  return new Promise((resolve) => {
    socket.onclose = () => resolve('notRunning');
    socket.onmessage = ({ data }) => {
      const state = JSON.parse(data);
      if (state === false) return resolve('locked');
      heard();
      learn({ link: 'live', ...(state && { state, badge: state.badge }) });
    };
  });
}

export async function stayConnected() {
  let stallTimer = 0;
  const heard = () => {
    clearTimeout(stallTimer);
    stallTimer = setTimeout(() => learn({ link: 'stalled' }), STALL_MS);
  };
  for (;;) {
    heard();
    const link = await readStates(heard).catch(() => 'notRunning');
    clearTimeout(stallTimer);
    learn({ link, state: undefined });
    // Only a new ticket helps a page that is locked out.
    await new Promise((resolve) =>
      link === 'locked' ? addEventListener('hashchange', resolve, { once: true }) : setTimeout(resolve, RETRY_MS),
    );
  }
}
