// Keeps the link to the gateway up, and carries the popup's commands over it.
import { hasDebugger } from './debugger.js';
import { detachFromFloods } from './flood.js';
import { answer, detachAll, forwardEvents } from './forward.js';
import { known, learn, notePress, popups, recall } from './known.js';
import { openLink, pair } from './link.js';
import { outboxOf } from './outbox.js';

const RETRY_MS = 1000;
/** The gateway speaks every second, which also keeps Chrome from stopping the worker. */
const STALL_MS = 3500;

/** @type {WebSocket | null} */
let socket = null;
/** @type {ReturnType<typeof outboxOf> | null} */
let outbox = null;
/** @type {(reason: Error) => void} */
let dropLink = () => {};
let stallTimer = 0;
/** @type {Map<string, (body: unknown) => void>} The popup's commands that the gateway has yet to answer. */
const unanswered = new Map();

/** @param {object} message */
const send = (message) => outbox?.send(message);

/** Gives the gateway's reply, or null without a gateway. @param {string} command @param {object} request */
function forThePerson(command, request) {
  if (!socket) return null;
  const id = crypto.randomUUID();
  send({ method: 'person', params: { id, command, request } });
  return new Promise((resolve) => unanswered.set(id, resolve));
}

/** A stalled gateway might do more before it reads a Stop, so it loses the browser until it has. */
function passPressOn() {
  const { link, press } = known;
  if (press?.stopped && link === 'stalled') dropLink(new Error('stalled'));
  else if (press) forThePerson(press.stopped ? 'pause' : 'resume', { at: press.at });
}

function onStall() {
  learn({ link: 'stalled' });
  if (known.press?.stopped) passPressOn();
}

/** @type {Record<string, (params: any) => unknown>} What the gateway says to the extension itself. */
const OWN = {
  badge(badge) {
    if (badge.state === 'misfit') return learn({ link: 'misfit' });
    // Firefox counts only a call of its own as a sign of life.
    if (!hasDebugger) chrome.runtime.getPlatformInfo();
    clearTimeout(stallTimer);
    stallTimer = setTimeout(onStall, STALL_MS);
    learn({ link: 'live', badge });
  },
  takesLines: () => outbox && (outbox.takesLines = true),
  state: ({ own, state }) => popups.size && learn({ own, state, badge: state.badge }),
  answered({ id, body }) {
    unanswered.get(id)?.(body);
    unanswered.delete(id);
  },
};

const tellOfPopups = () => send({ method: 'popup', params: { isOpen: popups.size > 0 } });

/** It ends only by throwing a key of `words.js`. */
async function serve() {
  const link = await openLink();
  [socket, outbox] = [link, outboxOf(link)];
  link.onmessage = async ({ data }) => {
    if (socket !== link) return;
    const command = JSON.parse(data);
    const own = Object.hasOwn(OWN, command.method) && OWN[command.method];
    if (own) own(command.params);
    const reply = own ? { id: command.id } : await answer(command);
    if (socket === link) send(reply);
  };
  tellOfPopups();
  passPressOn();
  await new Promise((_, reject) => {
    dropLink = reject;
    link.onclose = () => reject(new Error('notRunning'));
    if (link.readyState !== WebSocket.OPEN) reject(new Error('notRunning'));
  }).finally(() => {
    socket = outbox = null;
    link.close();
    clearTimeout(stallTimer);
    for (const id of unanswered.keys()) OWN.answered({ id, body: null });
  });
}

async function stayConnected() {
  await Promise.all([detachAll(), recall()]);
  for (;;) {
    await serve().catch((error) => learn({ link: error.message, state: undefined }));
    await detachAll();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

chrome.runtime.onMessage.addListener(({ command, request }, sender, respond) => {
  if (sender.origin !== location.origin) return false;
  if (command === 'pause' || command === 'resume') {
    notePress(command === 'pause');
    passPressOn();
    return false;
  }
  if (command === 'pair') {
    pair(request.code).then(
      () => respond({ ok: true }),
      ({ message }) => respond({ ok: false, error: message }),
    );
    return true;
  }
  Promise.resolve(forThePerson(command, request)).then(respond);
  return true;
});
chrome.runtime.onConnect.addListener((popup) => {
  if (popup.sender?.origin !== location.origin) return popup.disconnect();
  popups.add(popup);
  popup.onDisconnect.addListener(() => {
    popups.delete(popup);
    if (!popups.size) known.state = undefined;
    tellOfPopups();
  });
  popup.postMessage(known);
  tellOfPopups();
});
addEventListener('error', ({ message }) => send({ method: 'failed', params: { message } }));
addEventListener('unhandledrejection', ({ reason }) => send({ method: 'failed', params: { message: String(reason) } }));
forwardEvents(send);
if (hasDebugger) detachFromFloods(send);
// These do nothing but start the worker again, should Chrome have stopped it.
chrome.runtime.onStartup.addListener(() => {});
chrome.tabs.onUpdated.addListener(() => {});
chrome.alarms.onAlarm.addListener(() => {});
// Only an unpacked extension gets so short a period; a packed one gets 30 seconds.
chrome.alarms.create('wake', { periodInMinutes: 0.05 });
stayConnected();
