// What the worker knows, for the badge and for each open popup: the gateway's state, or why there is none.
//
// The only thing of its own is a press of Stop or Resume. That is kept, through a restart too, until the gateway has had it
// or a later one.
import { showBadge } from './badge.js';

/** @type {import('./ui/types.js').Known} */
export const known = { link: 'connecting' };
/** @type {Set<chrome.runtime.Port>} */
export const popups = new Set();

/** @param {Partial<typeof known>} news */
export function learn(news) {
  if (news.badge && news.badge.state !== known.badge?.state) chrome.storage.session.set({ badge: news.badge });
  Object.assign(known, news);
  if (news.badge && known.press && known.press.at <= news.badge.lastWord) {
    known.press = undefined;
    chrome.storage.local.remove('stopWanted');
  }
  showBadge(known);
  for (const popup of popups) popup.postMessage(known);
}

/** @param {boolean} stopped */
export function notePress(stopped) {
  const press = { stopped, at: Date.now() };
  chrome.storage.local.set({ stopWanted: press });
  learn({ press });
  return press;
}

/** After the worker has started. */
export async function recall() {
  /** @type {[{stopWanted?: true | import('./ui/types.js').Press}, Pick<typeof known, 'badge'>]} */
  const [{ stopWanted }, { badge }] = await Promise.all([
    chrome.storage.local.get('stopWanted'),
    chrome.storage.session.get('badge'),
  ]);
  known.badge ??= badge;
  // Earlier releases kept no time.
  if (stopWanted === true) notePress(true);
  else known.press ??= stopWanted;
}
