// A running call, and a line of the audit log, as a sentence.
import { h } from './view.js';
import { LANGUAGE, hasWords, say, sayError } from './words.js';

/** @import {Call, Step} from './types.js' */

/** @param {number} ms */
export const sayTime = (ms) => new Date(ms).toLocaleTimeString(LANGUAGE, { hour12: false });

/** @param {number} ms */
export const sayDuration = (ms) =>
  ms < 90_000 ? say('seconds', Math.round(ms / 1000)) : say('minutes', Math.round(ms / 60_000));

/** @param {number} bytes */
export const sayBytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

/** @param {string} action */
function verbs(action) {
  const [plain, now = plain, done = plain] = (
    hasWords(`do.${action}`) ? say(`do.${action}`) : say('do.other', action)
  ).split('|');
  return { plain, now, done };
}

/** @param {Call} call */
export function sayCall({ action, began, step, transfer }) {
  /** @param {number} count */
  const amount = (count) => (transfer?.rows ? say('rows', count) : sayBytes(count));
  const far = transfer?.bytes && [transfer.bytes, transfer.total].filter(Boolean).map(amount).join(' / ');
  const elapsed = Date.now() - began;
  // The stages of a quick call would only flicker.
  const stage = elapsed >= 1000 && [sayDuration(elapsed), far || (hasWords(`while ${step}`) && say(`while ${step}`))];
  return [say('now', verbs(action).now), ...(stage || [])].filter(Boolean).join(' · ');
}

/** @param {Step} step */
function ofPerson({ action, via, about, yes, always, remove, follow, level, unpass, pass, name, site, ...step }) {
  const agent = about?.client ?? about?.agent;
  const sites = [...(step.patterns ?? []), step.files && say('files'), step.cookies && say('cookies')].filter(Boolean);
  const variant = {
    answer: about?.kind === 'handoff' ? `.handoff.${yes}` : always ? '.always' : `.${yes}`,
    steer: follow && '.follow',
    pictures: `.${yes}`,
    'take-back': !agent && '.all',
  }[/** @type {string} */ (action)];
  const key = pass || unpass ? 'you.pass' : `you.${action}${variant || (remove ? '.remove' : '')}`;
  const what = about?.kind ? say(`about.${about.kind}`, agent, about.text, site) : say('about.other');
  const parts = [
    what,
    agent ?? say('nextAgent'),
    sites.join(', ') || site,
    say(`level.${level ?? 'full'}`),
    name ?? '',
  ];
  return say('youVia', hasWords(key) ? say(key, ...parts) : say('you.other', action), say(`via.${via}`));
}

/** @param {Step} step */
export function sayStep(step) {
  const { agent, action, site, ok, error, count, failed, method } = step;
  if (agent === 'person' && hasWords(`via.${step.via}`) && (hasWords(`you.${action}`) || !hasWords(`do.${action}`)))
    return ok ? ofPerson(step) : say('youFailed', ofPerson(step), sayError(error));
  const place = site && !site.includes('about:') ? say('onSite', site) : '';
  if (count) return say(failed ? 'chatterFailed' : 'chatter', count, place, failed);
  const { plain, done } = verbs(action);
  const more = method ? ` (${method})` : '';
  return ok ? say('stepDone', done + more, place) : say('stepFailed', plain + more, place, sayError(error));
}

/** @param {Step} step @param {import('./types.js').Content} [more] */
export const stepRow = (step, more) =>
  h(
    `li.step${(step.count ? step.failed : !step.ok) ? '.bad' : ''}`,
    { key: `${step.time} ${step.action}` },
    h('time', {}, sayTime(Date.parse(step.time))),
    h('span', {}, sayStep(step)),
    more,
  );
