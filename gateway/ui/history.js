// What was done on any day that the audit log still has, in runs.
import { ask, button, confirm, order, redraw } from '../../extension-lite/ui/shell.js';
import { sayBytes, sayDuration, sayTime, stepRow } from '../../extension-lite/ui/steps.js';
import { h } from '../../extension-lite/ui/view.js';
import { LANGUAGE, say, sayFailure } from '../../extension-lite/ui/words.js';
import { fetched } from './fetched.js';
import { requestsButton } from './requests.js';

/** @import {State, Step} from '../../extension-lite/ui/types.js' */
/** @typedef {{agent: string, name: string, began: number, ended: number, failed: number, sites: string[], recorded: number[], steps: Step[]}} Run */
/** @typedef {{runs: Run[], omitted: number, agents: string[], sites: string[], times: number[], skipped: number, pictures: string[], pictureBytes: number}} History */

const RUNS_AT_ONCE = 40;
const MAX_SITES_SHOWN = 3;

/** An empty one is today, or everything. @type {Record<string, string>} */
const chosen = { day: '', agent: '', site: '', ok: '' };
let limit = RUNS_AT_ONCE;
/** @type {Set<string>} The runs that are open, and the pictures that are large. */
const opened = new Set();
const history = fetched('history', 1000);

/** Where that day begins, in the person's time zone. @param {number} ms @param {number} [daysLater] */
const dayOf = (ms, daysLater = 0) => new Date(ms).setHours(24 * daysLater, 0, 0, 0);

/** @param {string} name */
const agentName = (name) => (name === 'person' ? say('you') : name);

/** @param {string} key */
function toggle(key) {
  if (!opened.delete(key)) opened.add(key);
  redraw();
}

/** @param {string} field @param {string} label @param {string[][]} options Each value with its words. */
function choice(field, label, options) {
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => {
    [chosen[field], limit] = [target.value, RUNS_AT_ONCE];
    redraw();
  };
  const value = chosen[field];
  const all = options.some(([own]) => own === value) ? options : [...options, [value, value]];
  const rows = all.map(([own, words]) => h('option', { key: own, value: own }, words));
  return h('select', { key: field, ariaLabel: say(label), value, onchange }, rows);
}

/** @param {History} history */
function filters({ times, agents, sites }) {
  const days = [...new Set([Date.now(), ...times].map((time) => dayOf(time)))].sort((one, other) => other - one);
  /** @param {number} day */
  const dayOption = (day) => [
    day === dayOf(Date.now()) ? '' : String(day),
    new Date(day).toLocaleDateString(LANGUAGE, { dateStyle: 'full' }),
  ];
  return h(
    'div.buttons',
    {},
    choice('day', 'day', days.map(dayOption)),
    choice('agent', 'agent', [['', say('everyAgent')], ...agents.map((name) => [name, agentName(name)])]),
    choice('site', 'site', [['', say('everySite')], ...sites.map((site) => [site, site])]),
    choice('ok', 'outcome', [
      ['', say('everyOutcome')],
      ['true', say('onlyDone')],
      ['false', say('onlyFailed')],
    ]),
  );
}

/** A picture is fetched when it comes onto the screen. */
const loader = new IntersectionObserver((entries) =>
  entries.forEach(async ({ target, isIntersecting }) => {
    if (!isIntersecting) return;
    loader.unobserve(target);
    const { data } = await ask('step-picture', { id: target.getAttribute('data-name') });
    if (data) target.setAttribute('src', data.dataUrl);
  }),
);

/** @param {string} name */
const stepPicture = (name) =>
  h(
    'button.shot',
    { ariaLabel: say('stepPicture'), ariaExpanded: String(opened.has(name)), onclick: () => toggle(name) },
    h('img', { alt: '', 'data-name': name, onCreate: (/** @type {Element} */ image) => loader.observe(image) }),
  );

/** @param {Run} run @param {string[]} pictures */
function runCard({ agent, name, began, ended, failed, sites, recorded, steps }, pictures) {
  const key = `${agent} ${began}`;
  const shownSites = sites.slice(0, MAX_SITES_SHOWN).join(', ') + (sites.length > MAX_SITES_SHOWN ? ', …' : '');
  return h(
    'li.run',
    { key },
    h(
      'button.summary',
      {
        ariaExpanded: String(opened.has(key)),
        ariaLabel: `${agentName(name)} ${sayTime(began)}`,
        onclick: () => toggle(key),
      },
      h('time', {}, sayTime(began)),
      h('b', {}, agentName(name)),
      h('span.name', {}, shownSites),
      failed > 0 && h('span.tag.bad', {}, say('stepsFailed', failed)),
      h('small', {}, `${say('steps', steps.length)} · ${sayDuration(ended - began)}`),
    ),
    opened.has(key) && [
      h(
        'ul',
        {},
        steps.map((step) => stepRow(step, pictures.includes(step.picture) && stepPicture(step.picture))),
      ),
      h(
        'div.buttons',
        {},
        recorded.map((id) => requestsButton(id, say('requestsTitle', id))),
      ),
    ],
  );
}

/** @param {State} state @param {History} history */
function pictureSettings({ pictures: checked }, { pictures, pictureBytes }) {
  const erase = async () => (await confirm(say('askErase'), say('yesErase'))) && order('erase-pictures');
  /** The tick follows the state, and not the press. @param {Event} event */
  const onclick = (event) => (event.preventDefault(), order('pictures', { yes: !checked }));
  return h(
    'section.pictures',
    {},
    h('label', {}, h('input', { type: 'checkbox', checked, onclick }), ` ${say('keepPictures')}`),
    pictures.length > 0 &&
      h(
        'div.buttons',
        {},
        h('span.soft', {}, say('picturesKept', pictures.length, sayBytes(pictureBytes))),
        button('button', 'erasePictures', '', erase),
      ),
  );
}

/** @param {State} state */
export function historyView(state) {
  const since = Number(chosen.day) || dayOf(Date.now());
  const [agent, site, ok] = [chosen.agent || null, chosen.site || null, chosen.ok ? chosen.ok === 'true' : null];
  const { reply } = history({ since, until: dayOf(since, 1), agent, site, ok, limit }, state.logged);
  if (!reply?.ok) return reply && h('section.empty', { role: 'alert' }, sayFailure('history', reply));
  const { runs, omitted, skipped, pictures } = /** @type {History} */ (reply.data);
  const showMore = () => ((limit += RUNS_AT_ONCE), redraw());
  return [
    h(
      'section.history',
      {},
      filters(reply.data),
      runs.length
        ? h(
            'ul',
            {},
            runs.map((run) => runCard(run, pictures)),
          )
        : h('p.soft', {}, say('noRuns')),
      omitted > 0 && h('button.quiet', { onclick: showMore }, say('earlierRuns', omitted)),
      skipped > 0 && h('p.soft', {}, say('skipped', skipped)),
    ),
    pictureSettings(state, reply.data),
  ];
}
