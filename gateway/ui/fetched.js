// Something that a view asks the gateway for, beside the state. It is asked for only while that view is being drawn.
import { ask, redraw } from '../../extension-lite/ui/shell.js';

/** Gives a function that gives the latest reply to a request. Another request is sent at once. The same one is sent again when
 * its `version` has changed, but only after a pause, since a busy agent changes that all the time.
 * @param {string} command @param {number} pauseMs */
export function fetched(command, pauseMs) {
  let [sent, sentVersion, isBusy, restsUntil] = ['', '', false, 0];
  /** @type {{request: string, reply: import('../../extension-lite/ui/types.js').Reply} | undefined} */
  let latest;
  /** @param {object} request @param {unknown} version */
  return (request, version) => {
    const [now, nowVersion] = [JSON.stringify(request), String(version)];
    const isDue = now !== sent || (nowVersion !== sentVersion && performance.now() >= restsUntil);
    if (isDue && !isBusy && !(document.hidden && now === sent)) {
      [sent, sentVersion, isBusy] = [now, nowVersion, true];
      ask(command, request).then((reply) => {
        [latest, isBusy, restsUntil] = [{ request: now, reply }, false, performance.now() + pauseMs];
        if (reply.error === 'gateway_unavailable') sentVersion = '';
        redraw();
        setTimeout(redraw, pauseMs + 1);
      });
    }
    return { reply: latest?.reply, isCurrent: latest?.request === now };
  };
}
