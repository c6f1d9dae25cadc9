// The agent's own clipboard, as this document sees it. For a few seconds after an agent's input it stands in for
// the system's. The person's next press or key ends that, so their own copying and pasting is left alone.

import { focusedElement } from '../../base/dom.js';
import { mainWorld, report } from '../../base/driver.js';
import { unclobbered } from '../../base/forms.js';
import { hasBeenGiven, isSecret } from '../../base/secrets.js';
import { beginAgentsInput, isAgentAtWork, sinceAgentsInput } from '../../page/arrival.js';
import { divertClipboard } from '../../standalone/divert-clipboard.js';
import { editText, insertText } from './edit.js';
import { clipboardEvent, paste } from './paste.js';

/** @typedef {{text: string, html?: string}} Clip */

/** A page may hand over a promise of what it copies. */
const LATE_WRITE_MS = 30000;
const MAX_CLIP_CHARS = 1e6;

/** @type {Clip} */
let agentsClip = { text: '' };
let isDiverting = false;

/** False where it is too large. @param {Clip} clip */
function keepClip({ text, html = '' }) {
  if (text.length > MAX_CLIP_CHARS) return false;
  agentsClip = { text, html: html.length > MAX_CLIP_CHARS ? '' : html };
  report({ copied: agentsClip });
  return true;
}

/** @param {Element} el */
function selectedText(el) {
  if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)) return String(getSelection());
  if (el.type === 'password' || (hasBeenGiven('secret') && isSecret(el))) return '';
  return el.value.slice(el.selectionStart ?? 0, el.selectionEnd ?? undefined) || String(getSelection());
}

/** As the browser would do it. @param {string} command copy, cut or paste */
export function runClipboardCommand(command) {
  if (command === 'paste') {
    if (agentsClip.text && !paste(agentsClip)) insertText(agentsClip);
    return true;
  }
  const focused = focusedElement() ?? document.documentElement;
  const anchor = getSelection()?.anchorNode;
  const selected = unclobbered(anchor instanceof Element ? anchor : anchor?.parentElement);
  const event = clipboardEvent(command);
  if (!(focused.matches('input,textarea') ? focused : (selected ?? focused)).dispatchEvent(event)) {
    const [text, html] = ['text/plain', 'text/html'].map((type) => event.clipboardData.getData(type));
    return !(text || html) || keepClip({ text, html });
  }
  // A listener may have moved the selection to what it wants copied.
  const text = selectedText(focusedElement() ?? focused);
  if (!text || !keepClip({ text })) return false;
  if (command === 'cut') editText('deleteByCut', 'delete');
  return true;
}

/** What got past the patches: a middle click's paste, or a call through a function that the page kept.
 * @param {Event} event */
function onSystemClipboard(event) {
  if (!event.isTrusted || !isAgentAtWork()) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (event.type !== 'paste') runClipboardCommand(event.type);
}

/** What `standalone/divert-clipboard.js` asks. @type {Record<string, (detail: string) => unknown>} */
const CLIPBOARD_ANSWERS = {
  'abb:agent-at-work': isAgentAtWork,
  // No browser lets a page paste by command.
  'abb:command': (command) => isAgentAtWork() && command !== 'paste' && runClipboardCommand(command),
  'abb:write': (clip) => sinceAgentsInput() < LATE_WRITE_MS && keepClip(JSON.parse(clip)),
  'abb:read': () => isAgentAtWork() && mainWorld.ask('abb:content', JSON.stringify(agentsClip)),
};

/** Comes before each input. @param {{clip?: Clip, rawInputMs?: number}} [given] */
export function useAgentsClipboard({ clip, rawInputMs } = {}) {
  if (!isDiverting) {
    isDiverting = true;
    for (const type of ['copy', 'cut', 'paste']) addEventListener(type, onSystemClipboard, true);
    for (const [type, listener] of Object.entries(CLIPBOARD_ANSWERS)) mainWorld.answer(type, listener);
    // For an `eval` in this world.
    divertClipboard({
      ...mainWorld,
      patch: (holder, name, change) => holder && Reflect.defineProperty(holder, name, change),
    });
  }
  agentsClip = clip ?? agentsClip;
  beginAgentsInput(rawInputMs);
}
