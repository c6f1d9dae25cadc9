// The way to the gateway: the page's key, its commands, and the state that is pushed to it.
//
// The key lasts for one run of the gateway, and through a reload of this page. The seed from which the next is made is only
// ever in memory, since another program could take the port and serve this address.
import { show } from '../../extension-lite/ui/shell.js';
import { sign } from '../../extension-lite/ui/sign.js';

const RETRY_MS = 200;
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

/** @param {string} route @param {object} [request] @param {string} [key] */
const post = (route, request = {}, key = sessionStorage.getItem('key') ?? '') =>
  fetch(`/ui/${route}`, { method: 'POST', headers: { 'X-ABB-Person': key }, body: JSON.stringify(request) });

/** @param {string} command @param {object} [request] @param {string} [key] */
export const send = (command, request, key) =>
  post(`do/${command}`, request, key)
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
  if (!entered) return;
  const run = await (await fetch('/ui/run', { cache: 'no-store' })).text();
  sessionStorage.setItem('key', `${entered.page}.${await sign(entered.seed, 'dashboard', location.port, run)}`);
}

/** Gives why it has ended. @param {() => void} heard */
async function readStates(heard) {
  await renewKey();
  passPressOn();
  const reply = await post('watch');
  if (!reply.ok || !reply.body) return 'locked';
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const { done, value } = await reader.read();
    if (done) return 'notRunning';
    const lines = (rest + value).split('\n');
    rest = lines.pop() ?? '';
    const state = JSON.parse(lines.findLast((line) => line !== 'null') ?? 'null');
    heard();
    learn({ link: 'live', ...(state && { state, badge: state.badge }) });
  }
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
