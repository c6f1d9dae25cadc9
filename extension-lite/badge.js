// The badge on the extension's button. It has room for three letters.
import { say, sayStatus } from './ui/words.js';

/** @type {Record<string, [text: string, color: string]>} */
const LOOKS = {
  idle: ['', '#15803d'],
  working: ['ON', '#15803d'],
  following: ['YOU', '#7e22ce'],
  waiting: ['', '#b45309'],
  teaching: ['REC', '#b91c1c'],
  stopped: ['■', '#b91c1c'],
  stalled: ['?', '#b45309'],
  off: ['OFF', '#6b7280'],
};

let shown = '';

/** @param {import('./ui/types.js').Known} known */
export function showBadge(known) {
  const { link, badge, press } = known;
  const state = link === 'live' ? badge?.state : press?.stopped ? 'stopped' : link;
  const [letters, usual] = LOOKS[state ?? 'off'] ?? LOOKS.off;
  // Whatever else it has to say, an agent that follows the person shows.
  const followers = (link === 'live' && state !== 'following' && badge?.followers.join(', ')) || '';
  const [text, color] = [
    state === 'waiting' ? String(badge?.waiting) : letters,
    followers ? LOOKS.following[1] : usual,
  ];
  const lines = [...sayStatus(known, 'popup'), followers && say('following', '', followers)];
  const title = [say('title'), ...lines].filter(Boolean).join('\n');
  if (shown === text + color + title) return;
  shown = text + color + title;
  chrome.action.setBadgeText({ text });
  chrome.action.setBadgeBackgroundColor({ color });
  chrome.action.setBadgeTextColor({ color: '#fff' });
  chrome.action.setTitle({ title });
}
