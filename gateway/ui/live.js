// Each agent at work: its tabs as pictures, the call that it is in, and its last steps.
import { agentHead, emulationTags, pinTag, tabName } from '../../extension-lite/ui/agents.js';
import { ask, button, known, order, redraw } from '../../extension-lite/ui/shell.js';
import { sayTime, stepRow } from '../../extension-lite/ui/steps.js';
import { h } from '../../extension-lite/ui/view.js';
import { say, sayError } from '../../extension-lite/ui/words.js';
import { requestsButton } from './requests.js';

/** @import {Agent, State, Tab} from '../../extension-lite/ui/types.js' */

/** Between two pictures of a tab, while agents work and while they do not. */
const [QUICK_MS, SLOW_MS] = [200, 1000];
/** The browser gives a page six connections, and Stop must find one free. */
const MAX_AT_ONCE = 2;

/** @type {Map<number, {src?: string, takenAt?: number, problem?: string, askedAt: number, isAsking?: boolean}>} */
const pictures = new Map();

/** Why it gets no new picture. @param {Agent} agent @param {Tab} tab */
function hindrance({ calls }, { id, granted, held }) {
  if (!granted) return sayError('permission_denied');
  if (known.state?.stopped) return sayError('agent_stopped');
  return held || calls.some(({ tabId }) => tabId === id) ? '' : say('notHeld');
}

/** Only of what is on the screen, the one that has waited longest first. */
async function takePicture() {
  const pause = known.badge?.state === 'idle' ? SLOW_MS : QUICK_MS;
  const wanted = [...document.querySelectorAll('[data-wants-picture]')].filter((el) => {
    const { top, bottom } = el.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  const ids = wanted.map((el) => Number(el.getAttribute('data-wants-picture')));
  const due = [...pictures].filter(
    ([id, each]) => ids.includes(id) && !each.isAsking && Date.now() - each.askedAt >= pause,
  );
  if (document.hidden || !due.length || [...pictures.values()].filter((each) => each.isAsking).length >= MAX_AT_ONCE)
    return;
  const [[tabId, picture]] = due.sort(([, one], [, other]) => one.askedAt - other.askedAt);
  picture.isAsking = true;
  const { ok, data, error } = await ask('thumbnail', { tabId });
  Object.assign(picture, { isAsking: false, askedAt: Date.now(), problem: ok ? '' : sayError(error) });
  if (ok) Object.assign(picture, { src: data.dataUrl, takenAt: Date.now() });
  redraw();
}

/** A picture that is not current says so. @param {Agent} agent @param {Tab} tab */
function tabCard(agent, tab) {
  const { id, granted, url, profile } = tab;
  const picture = (granted && pictures.get(id)) || { askedAt: 0 };
  pictures.set(id, picture);
  const hindered = hindrance(agent, tab);
  const problem = hindered || picture.problem;
  const about = say('ofTab', id);
  return h(
    'figure',
    { key: id },
    h(
      'div.picture',
      { 'data-wants-picture': hindered ? undefined : id },
      picture.src && h('img', { src: picture.src, alt: say('pictureOf', tabName(tab)) }),
      problem &&
        h('p', {}, picture.takenAt ? say('pictureFrom', sayTime(picture.takenAt), problem) : say('noPicture', problem)),
    ),
    h(
      'figcaption',
      {},
      h(
        'div.name',
        {},
        h('div', { title: tab.title }, tabName(tab)),
        h('small', { title: url }, Number(known.state?.browsers.length) > 1 ? `${profile} · ${url}` : url),
      ),
      pinTag(tab),
      button('button.quiet', 'show', about, () => order('show', { tabId: id })),
      requestsButton(id),
    ),
    emulationTags(tab),
  );
}

/** @param {Agent} agent */
const agentCard = (agent) =>
  h(
    'section.agent',
    { key: agent.id },
    agentHead(agent),
    agent.follows && h('p.soft', {}, say('followsText')),
    agent.tabs.length > 0 &&
      h(
        'div.tabs',
        {},
        agent.tabs.map((tab) => tabCard(agent, tab)),
      ),
    agent.steps.length > 0 &&
      h(
        'ul.steps',
        {},
        agent.steps.map((step) => stepRow(step)),
      ),
  );

/** @param {State} state */
export function liveView({ agents, browsers, misfit }) {
  const ids = agents.flatMap(({ tabs }) => tabs.map(({ id }) => id));
  for (const id of pictures.keys()) if (!ids.includes(id)) pictures.delete(id);
  const lack = misfit ? 'misfitHere' : !browsers.length ? 'noBrowser' : !agents.length && 'noAgent';
  return [lack && h('section.empty', {}, say(lack)), h('div.agents', {}, agents.map(agentCard))];
}

setInterval(takePicture, QUICK_MS / 4);
