// The AI clients on this machine, and which of them have abb.
import { button, order, redraw } from '../../extension-lite/ui/shell.js';
import { h } from '../../extension-lite/ui/view.js';
import { say } from '../../extension-lite/ui/words.js';
import { fetched } from './fetched.js';

/** @typedef {{client: string, file: string, found: boolean, registered: boolean, broken: boolean, command: string, problem: string | null}} Report */

const CLIENTS_EVERY_MS = 5000;

const clients = fetched('clients', 0);
let clientChanges = 0;

/** @param {string} command @param {string} client */
async function changeClient(command, client) {
  await order(command, { client });
  clientChanges += 1;
  redraw();
}

/** @param {Report} report */
function clientRow({ client, file, found, registered, broken, command, problem }) {
  const state = problem ? 'unreadable' : broken ? 'broken' : registered ? 'registered' : found ? 'found' : 'missing';
  const tone = problem || broken ? '.bad' : registered ? '.good' : '';
  const about = say('abbIn', client);
  return h(
    'li.site',
    { key: client },
    h('span.name', {}, h('b', {}, client), h('small', {}, broken ? say('clientGone', command) : file)),
    h(`span.tag${tone}`, {}, say(`client.${state}`)),
    !problem &&
      (broken || !registered) &&
      button('button', broken ? 'repair' : 'add', about, () => changeClient('register', client)),
    registered && button('button', 'remove', about, () => changeClient('unregister', client)),
  );
}

/** Their files can be large, so they are read again only after a change, or every few seconds. */
export function clientsView() {
  /** @type {Report[]} */
  const reports = clients({}, [clientChanges, Math.floor(Date.now() / CLIENTS_EVERY_MS)]).reply?.data ?? [];
  return h('section.clients', {}, h('ul', {}, reports.map(clientRow)));
}
