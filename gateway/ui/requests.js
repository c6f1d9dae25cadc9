// One tab's requests on a timeline, the failures first, and their export.
import { button, focus, order, redraw } from '../../extension-lite/ui/shell.js';
import { sayTime } from '../../extension-lite/ui/steps.js';
import { h } from '../../extension-lite/ui/view.js';
import { say, sayFailure } from '../../extension-lite/ui/words.js';
import { fetched } from './fetched.js';

/** @typedef {{id: number, method: string, url: string, status: number | null, error?: string, began: number, ms: number | null}} Request */
/** @typedef {{requests: Request[], failed: number, omitted: number, dropped: number, gaps: {from: string, to: string | null}[]}} Listed */

const EVERY_MS = 1000;

/** @type {number | undefined} */
let tabId;
const requests = fetched('requests', EVERY_MS);

export const closeRequests = () => (tabId = undefined);

/** @param {number} id @param {string} [words] */
export function requestsButton(id, words = say('requests')) {
  const onclick = () => ((tabId = id), redraw());
  return h('button.quiet', { key: `requests ${id}`, ariaLabel: say('requestsTitle', id), onclick }, words);
}

/** @param {Listed} listed */
function table({ requests, failed }) {
  const start = Math.min(...requests.map(({ began }) => began));
  const span = Math.max(1, ...requests.map(({ began, ms }) => began + (ms ?? 0) - start));
  const rows = requests.map(({ id, method, url, status, error, began, ms }, at) => {
    const left = (99 * (began - start)) / span;
    const style = `margin-left: ${left}%; width: ${ms === null ? 99 - left : (99 * ms) / span}%`;
    const outcome = [status, error].filter(Boolean).join(' ') || '…';
    const cells = [method, outcome, url, String(ms ?? '')].map((title) => h('td', { title }, title));
    return h(at < failed ? 'tr.bad' : 'tr', { key: id }, cells, h('td', {}, h('div.span', { style })));
  });
  const heads = [say('method'), say('status'), say('address'), 'ms', say('timeline')].map((words) =>
    h('th', {}, words),
  );
  return h('table', {}, h('thead', {}, h('tr', {}, heads)), h('tbody', {}, rows));
}

/** What the table leaves out. @param {Listed} listed */
const notes = ({ failed, omitted, dropped, gaps }) =>
  [
    failed > 0 && say('requestsFailed', failed),
    omitted > 0 && say('requestsOmitted', omitted),
    dropped > 0 && say('requestsDropped', dropped),
    ...gaps.map(({ from, to }) =>
      say(to ? 'gap' : 'gapOpen', sayTime(Date.parse(from)), sayTime(Date.parse(to ?? from))),
    ),
    say('masked'),
  ]
    .filter(Boolean)
    .join(' ');

async function exportHar() {
  const exported = await order('har', { tabId });
  if (!exported) return;
  const href = URL.createObjectURL(new Blob([JSON.stringify(exported.har)], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: `tab-${tabId}.har` }).click();
  URL.revokeObjectURL(href);
}

/** Undefined while none are asked for. */
export function requestsView() {
  if (tabId === undefined) return undefined;
  // A page sends requests without any call, so they are asked for by the clock.
  const { reply, isCurrent } = requests({ tabId }, Math.floor(Date.now() / EVERY_MS));
  const listed = (/** @type {typeof reply & {}} */ { ok, data, error }) =>
    ok ? [h('p.soft', {}, notes(data)), table(data)] : h('p.soft', {}, sayFailure('requests', { ok, error }));
  return h(
    'section.requests',
    {},
    h(
      'div.buttons',
      {},
      h('h2.name', { tabIndex: -1, onCreate: focus }, say('requestsTitle', tabId)),
      button('button', 'exportHar', '', exportHar),
      button('button', 'close', '', () => (closeRequests(), redraw())),
    ),
    isCurrent && reply && listed(reply),
  );
}
