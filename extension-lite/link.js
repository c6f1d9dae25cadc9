// Opens the socket to the gateway. Each side proves that it knows the pairing secret without sending it,
// so another program on that port gets neither the secret nor the debugger.
import { permissions } from './forward.js';
import { known } from './known.js';
import { sign } from './ui/sign.js';

/** @param {chrome.storage.StorageArea} area */
async function lastingId(area) {
  const { id = crypto.randomUUID() } = await area.get('id');
  await area.set({ id });
  return id;
}

/** As `Browser.getVersion` would name it, which an extension may not ask. The user agent has only the major version. */
async function product() {
  const { uaFullVersion } = await Reflect.get(navigator, 'userAgentData').getHighEntropyValues(['uaFullVersion']);
  return `${navigator.userAgent.includes('Edg/') ? 'Edg' : 'Chrome'}/${uaFullVersion}`;
}

/** @param {WebSocket} socket @returns {Promise<{proof: string, nonce: string}>} */
function challengeFrom(socket) {
  return new Promise((resolve, reject) => {
    socket.onmessage = ({ data }) => resolve(new Response(data).json());
    socket.onclose = () => reject(new Error('notRunning'));
    setTimeout(() => reject(new Error('notRunning')), 5000);
  });
}

/** Set `onmessage` at once: the gateway's first call follows the greeting. A failure's message is a key of `words.js`. */
export async function openLink() {
  // Read anew each time, since the gateway rewrites it when its port changes.
  const pairing = await fetch('pairing.json', { cache: 'no-store' }).catch(() => {
    throw new Error('notPaired');
  });
  const { port, secret } = await pairing.json();
  // Chrome delays each WebSocket after a failed one, by up to five seconds. A fetch has no such penalty.
  await fetch(`http://127.0.0.1:${port}/health`, { mode: 'no-cors', signal: AbortSignal.timeout(3000) }).catch(
    (error) => {
      throw new Error(error.name === 'TimeoutError' ? 'stalled' : 'notRunning');
    },
  );
  const nonce = crypto.randomUUID();
  const socket = new WebSocket(`ws://127.0.0.1:${port}/extension?nonce=${nonce}`);
  try {
    const challenge = await challengeFrom(socket);
    if (challenge.proof !== (await sign(secret, 'gateway', port, nonce))) {
      throw new Error('stranger');
    }
    const greeting = {
      proof: await sign(secret, 'extension', port, challenge.nonce),
      version: chrome.runtime.getManifest().version,
      profileId: await lastingId(chrome.storage.local),
      // Tab ids start again with the browser, and so does this.
      runId: await lastingId(chrome.storage.session),
      name: 'brave' in navigator ? 'brave' : navigator.userAgent.includes('Edg/') ? 'edge' : 'chrome',
      product: await product(),
      userAgent: navigator.userAgent,
      ...(await permissions()),
    };
    // Last, and with the greeting, so that no call comes before it.
    socket.send(JSON.stringify({ ...greeting, stopWanted: known.press?.stopped, stopWantedAt: known.press?.at }));
    return socket;
  } catch (error) {
    socket.close();
    throw error;
  }
}
