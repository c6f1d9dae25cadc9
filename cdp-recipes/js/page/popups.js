// A window that a page opens takes the person's focus. For a few seconds after an agent's input,
// such requests are cancelled and reported, so that the gateway can open a background tab instead.

import { closestOf, elementAt, focusedElement } from '../base/dom.js';
import { pace, report } from '../base/driver.js';
import { nativeNode, unclobbered } from '../base/forms.js';
import { adoptChooser } from './chooser.js';

/** As long as the browser lets a page open a window after a click. */
const CATCH_MS = 5000;
let catchUntil = 0;

/** Whether a link's or a form's target is a new window. @param {string | null} target */
function isNewWindow(target) {
  const name = target ?? document.querySelector('base[target]')?.getAttribute('target') ?? '';
  if (/^(|_self|_parent|_top)$/i.test(name) || name === window.name) return false;
  /** @param {Window} holder @returns {boolean} */
  const holdsNamed = (holder) => {
    try {
      if (Reflect.get(holder, name)?.window || holder.name === name) return true;
    } catch {
      // Another origin's window throws for a name that it does not hold.
    }
    return Array.from({ length: holder.length }, (_, at) => holder[at]).some(holdsNamed);
  };
  return name.toLowerCase() === '_blank' || !holdsNamed(window.top ?? window);
}

/** @param {Event} event @param {string} address @param {boolean} withReferrer @param {object} [form] */
function divert(event, address, withReferrer, form) {
  const url = URL.parse(address, document.baseURI);
  if (!url || !/^(https?|blob):$/.test(url.protocol) || !('abbPopup' in globalThis)) return;
  event.preventDefault();
  const from = url.origin === location.origin ? location.href.split('#')[0] : `${location.origin}/`;
  const referrer = withReferrer && from.startsWith('http') ? from : undefined;
  report({ url: url.href, referrer, form });
}

/** @param {Event} event */
function divertLink(event) {
  if (!(event instanceof MouseEvent) || event.button > 1) return;
  // A closed shadow root hides the real target from the event's path.
  const real = event.detail ? elementAt(event.clientX, event.clientY) : focusedElement();
  const starts = [event.composedPath()[0], event.isTrusted ? real : null];
  const link = starts
    .map((el) => (el instanceof Element ? closestOf(el, (each) => each.matches(':any-link')) : null))
    .find(Boolean);
  if (!link || link.hasAttribute('download')) return;
  const forced = event.button === 1 || event.ctrlKey || event.metaKey || event.shiftKey;
  if (forced || isNewWindow(link.getAttribute('target'))) {
    divert(event, link.getAttribute('href') ?? '', !link.matches('[rel~=noreferrer]'));
  }
}

/** @param {Event} event */
function divertForm(event) {
  const form = unclobbered(event.composedPath()[0]);
  if (!(form instanceof HTMLFormElement)) return;
  const submitter = event instanceof SubmitEvent ? event.submitter : null;
  /** @param {string} name */
  const setting = (name) => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name);
  const method = setting('method')?.toLowerCase();
  const url = URL.parse(setting('action') || location.href, document.baseURI);
  if (!url || method === 'dialog' || !isNewWindow(setting('target'))) return;
  const entries = [...new FormData(nativeNode(form), submitter)];
  // A chosen file cannot be carried over, so that form opens its own window.
  if (entries.some(([, value]) => value instanceof File && value.name)) return;
  const fields = entries.map(([name, value]) => [name, value instanceof File ? '' : value]);
  if (method !== 'post') {
    url.search = new URLSearchParams(fields).toString();
    return divert(event, url.href, true);
  }
  // Posted from a blank document of this origin, it has the Origin and cookies that it would have had.
  const stage = URL.createObjectURL(new Blob(['<meta charset=utf-8>'], { type: 'text/html' }));
  divert(event, url.href, false, { stage, fields, enctype: setting('enctype') ?? '' });
}

/** Runs after the page's own listeners, wherever they stop the event. @param {(event: Event) => void} act */
const afterPage = (act) => (/** @type {Event} */ event) => {
  if (performance.now() > catchUntil) return;
  const done = new AbortController();
  /** @param {Event} seen */
  const atEnd = (seen) => {
    const ends = seen.cancelBubble || seen.currentTarget === window;
    if (seen === event && ends && !seen.defaultPrevented) act(seen);
  };
  for (const node of event.composedPath())
    unclobbered(node).addEventListener(event.type, atEnd, { signal: done.signal });
  setTimeout(() => done.abort());
};

/** `standalone/catch-open.js` asks from the page's own world. @param {Event} event */
function onAsked(event) {
  if (performance.now() > catchUntil || !(navigator.userActivation.isActive || pace.standsIn)) return;
  if (event.type === 'abb:submit') return divertForm(event);
  const [address, target, features] = String(/** @type {CustomEvent} */ (event).detail).split('\n');
  // A sized window is a sign-in or the like, which needs its opener.
  const sized = /width|height|popup/i.test(features) && !/noopener|noreferrer/i.test(features);
  if (address && !sized && isNewWindow(target || '_blank')) divert(event, address, !/noreferrer/i.test(features));
}

/** The browser itself tells of a download only once its server has answered. @param {Event} event */
function onNavigate(event) {
  const saves = Reflect.get(event, 'downloadRequest') !== null;
  if (saves && performance.now() < catchUntil) report('download');
}

/** Only a debugger can hold the browser's own chooser back. @param {Event} event */
function divertChooser(event) {
  const input = event.composedPath()[0];
  if (!pace.standsIn || !(input instanceof HTMLInputElement) || input.type !== 'file') return;
  event.preventDefault();
  adoptChooser({ nodes: [input] });
  report('chooser');
}

/** `standalone/stand-in.js` asks before a dialog that nobody could answer. @param {Event} event */
function onDialog(event) {
  if (performance.now() > catchUntil) return;
  event.preventDefault();
  const [type, ...lines] = String(/** @type {CustomEvent} */ (event).detail).split('\n');
  report({ type, message: lines.join('\n').slice(0, 2000) });
}

const POPUP_LISTENERS = Object.entries({
  click: afterPage((event) => (divertLink(event), divertChooser(event))),
  'abb:dialog': onDialog,
  'abb:request': (/** @type {Event} */ event) => report(`request ${Reflect.get(event, 'detail')}`.slice(0, 4000)),
  auxclick: afterPage(divertLink),
  submit: afterPage(divertForm),
  'abb:open': onAsked,
  'abb:submit': onAsked,
});

/** @param {boolean} on */
export function catchPopups(on) {
  catchUntil = on ? performance.now() + CATCH_MS : 0;
  for (const [type, listener] of POPUP_LISTENERS) addEventListener(type, listener, true);
  Reflect.get(window, 'navigation')?.addEventListener('navigate', onNavigate);
}

/** @param {{url: string, form: {fields: string[][], enctype: string}}} popup */
export function postForm({ url, form: { fields, enctype } }) {
  const form = Object.assign(document.createElement('form'), { action: url, method: 'post', enctype });
  const inputs = fields.map(([name, value]) =>
    Object.assign(document.createElement('input'), { type: 'hidden', name, value }),
  );
  Element.prototype.append.apply(form, inputs);
  document.documentElement.append(form);
  HTMLFormElement.prototype.submit.call(form);
}
