// Keeps the link to the gateway up, and carries the popup's commands over it.
import { showState } from './badge.js';
import { detachFromFloods } from './flood.js';
import { answer, detachAll, forwardEvents, wantStop } from './forward.js';
import { openLink } from './link.js';

const RETRY_MS = 1000;
/** Chrome stops a worker after 30 silent seconds. */
const KEEP_ALIVE_MS = 20000;

/** @type {WebSocket | null} */
let socket = null;
/** @type {Map<string, (body: unknown) => void>} The popup's commands that the gateway has yet to answer. */
const unanswered = new Map();

/** @param {object} message */
const send = (message) => socket?.send(JSON.stringify(message));

/** @type {Record<string, (params: any) => unknown>} What the gateway says to the extension itself. */
const OWN = {
  badge: showState,
  answered({ id, body }) {
    unanswered.get(id)?.(body);
    unanswered.delete(id);
  },
};

async function serve() {
  const link = await openLink();
  socket = link;
  link.onmessage = async ({ data }) => {
    const command = JSON.parse(data);
    const own = Object.hasOwn(OWN, command.method) && OWN[command.method];
    if (own) own(command.params);
    const reply = own ? { id: command.id } : await answer(command);
    if (socket === link) send(reply);
  };
  if (link.readyState === WebSocket.OPEN) await new Promise((resolve) => (link.onclose = resolve));
  socket = null;
  for (const id of unanswered.keys()) OWN.answered({ id, body: null });
  throw new Error('notRunning');
}

async function stayConnected() {
  await detachAll();
  for (;;) {
    await serve().catch((error) => showState({ state: error.message }));
    await detachAll();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** Gives the gateway's reply, or null without a gateway. @param {{command: string, request: object}} message */
async function forThePerson({ command, request }) {
  if (command === 'pause') await wantStop();
  if (command === 'resume') await chrome.storage.local.remove('stopWanted');
  if (!socket) return null;
  const id = crypto.randomUUID();
  send({ method: 'person', params: { id, command, request } });
  return new Promise((resolve) => unanswered.set(id, resolve));
}

chrome.runtime.onMessage.addListener((message, sender, respond) => {
  if (sender.origin !== location.origin) return false;
  forThePerson(message).then(respond);
  return true;
});
addEventListener('error', ({ message }) => send({ method: 'failed', params: { message } }));
addEventListener('unhandledrejection', ({ reason }) => send({ method: 'failed', params: { message: String(reason) } }));
forwardEvents(send);
detachFromFloods(send);
setInterval(() => send({ method: 'keepAlive' }), KEEP_ALIVE_MS);
// These do nothing but start the worker again, should Chrome have stopped it.
chrome.runtime.onStartup.addListener(() => {});
chrome.tabs.onUpdated.addListener(() => {});
chrome.alarms.onAlarm.addListener(() => {});
// Only an unpacked extension gets so short a period; a packed one gets 30 seconds.
chrome.alarms.create('wake', { periodInMinutes: 0.05 });
stayConnected();
