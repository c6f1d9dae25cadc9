// What the driver has said of itself, which decides what these scripts must do in its place, and how they reach it.

import { pageEvents } from '../standalone/page-events.js';

/** Whether the driver cannot wake the tab, and whether the tab draws nothing though it counts as shown. */
export const pace = { standsIn: false, undrawn: false };

export const isUndrawn = () => pace.undrawn || (pace.standsIn && document.hidden);

/** Tells the driver at once, so that it arrives even if the page leaves. @param {string | object} news @returns {void} */
export const report = (news) =>
  void Reflect.get(globalThis, 'abbPopup')?.(typeof news === 'string' ? news : JSON.stringify(news));

/** Talks to the `standalone` scripts in the page's own world. */
export const mainWorld = pageEvents();
