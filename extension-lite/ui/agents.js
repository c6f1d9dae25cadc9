// An agent's name, what it is doing, and the way to take its tabs back.
import { button, order } from './shell.js';
import { sayCall } from './steps.js';
import { h } from './view.js';
import { say } from './words.js';

/** @import {Agent, Call, Tab} from './types.js' */

/** @param {Agent} agent */
export const agentName = ({ name }) => name || say('nextAgent');

/** @param {Tab} tab */
export const tabName = ({ granted, title, url }) => (granted ? title || url : say('notGranted', url));

/** @param {Tab} tab */
export const pinTag = ({ current, own }) => current && !own && h('span.tag.warn', {}, say('pinned'));

/** What makes the tab differ from the person's own. @param {Tab} tab */
export function emulationTags({ emulation = {} }) {
  const { device, width, height, colorScheme, reducedMotion, locale, timezone, geolocation, network, cpuSlowdown } =
    emulation;
  const told = [
    device,
    width && `${width} × ${height}`,
    colorScheme && say(colorScheme === 'dark' ? 'schemeDark' : 'schemeLight'),
    reducedMotion && say('reducedMotion'),
    locale,
    timezone,
    geolocation && `${geolocation.latitude}°, ${geolocation.longitude}°`,
    network === 'offline' ? say('offline') : network,
    cpuSlowdown && say('cpuSlower', cpuSlowdown),
  ].filter(Boolean);
  return (
    told.length > 0 &&
    h(
      'p.emulation',
      {},
      say('emulates'),
      told.map((words) => h('span.tag.warn', {}, words)),
    )
  );
}

/** @param {Call[]} calls */
function progressOf(calls) {
  const { bytes: value, total: max } = calls.find(({ transfer }) => transfer)?.transfer ?? {};
  return h('progress', { key: max ? 'measured' : 'endless', ariaLabel: say('working'), ...(max && { max, value }) });
}

/** It has the same height whether or not a call runs, so that nothing below it moves. @param {Agent} agent */
export function agentHead(agent) {
  const { id, connected, follows, takesVideo, tabs, calls } = agent;
  const doing = calls.length
    ? calls.map(sayCall).join(' › ')
    : say(!agent.name ? 'nextAgentText' : connected ? 'agentConnected' : 'agentIdle');
  return h(
    'div.agent-head',
    {},
    h(`h3.${calls.length ? 'working' : 'idle'}`, { key: 'name' }, agentName(agent)),
    follows && h('span.tag.follows', {}, say('follows')),
    takesVideo && h('span.tag.warn', {}, say('takesVideo')),
    (follows || tabs.length > 0) &&
      button('button', 'takeBack', agentName(agent), () => order('take-back', { agent: id })),
    h('p.doing', { title: doing }, doing),
    h('div.progress', {}, calls.length > 0 && progressOf(calls)),
  );
}
