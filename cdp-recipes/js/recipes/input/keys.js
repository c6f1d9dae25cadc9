// A keyboard made by script. The browser does nothing for such events, so what it would do is done here.

import { allElements, closestOf, isScrollable } from '../../base/dom.js';
import { unclobbered } from '../../base/forms.js';
import { dispatchOwn } from '../../page/arrival.js';
import { commitValue } from '../../page/focus.js';
import { noteScroll } from '../../page/pace.js';
import { runClipboardCommand } from './clipboard.js';
import { editText, insertText, keyTarget, takesText } from './edit.js';
import { announceChange } from './fields.js';
import { defaultButton } from './submit.js';
import { moveFocus } from './tab-order.js';

/** @typedef {EventModifierInit & {key: string, code: string, keyCode: number, text?: string, clipboard?: string,
 *   down: boolean}} KeyStep */

/** @param {HTMLElement} el @param {KeyStep} step */
function pressEnter(el, { shiftKey }) {
  if (el.matches('a[href],button,summary,input:is([type=submit],[type=button],[type=reset],[type=image])')) {
    el.click();
  } else if (el instanceof HTMLInputElement) {
    commitValue(el);
    const form = unclobbered(el.form);
    const button = /** @type {HTMLElement | null} */ (defaultButton(el));
    if (button) button.click();
    else if (form?.querySelectorAll('input:read-write').length === 1) form.requestSubmit();
  } else {
    const type = shiftKey || el instanceof HTMLTextAreaElement ? 'insertLineBreak' : 'insertParagraph';
    editText(type, type);
  }
}

/** @param {HTMLElement} el @param {KeyStep} step */
function pressMovingKey(el, { key, shiftKey, ctrlKey, metaKey }) {
  const by = /Up|Left|Home/.test(key) ? -1 : 1;
  const [toEnd, sideways] = [/Home|End/.test(key), /Left|Right/.test(key)];
  if (el instanceof HTMLSelectElement) {
    el.selectedIndex = Math.min(Math.max(el.selectedIndex + by * (toEnd ? el.length : 1), 0), el.length - 1);
    announceChange(el);
  } else if (el instanceof HTMLInputElement && (el.type === 'range' || (el.type === 'number' && !sideways)) && !toEnd) {
    el.stepUp(sideways ? by : -by);
    announceChange(el);
  } else if (takesText(el)) {
    const far = ctrlKey || metaKey;
    const unit = sideways ? (far ? 'word' : 'character') : far ? 'documentboundary' : toEnd ? 'lineboundary' : 'line';
    getSelection()?.modify(shiftKey ? 'extend' : 'move', by < 0 ? 'backward' : 'forward', unit);
  } else {
    const area = closestOf(el, isScrollable) ?? document.scrollingElement ?? el;
    const distance = toEnd ? area.scrollHeight : key.startsWith('Page') ? area.clientHeight * 0.875 : 40;
    area.scrollBy({ [sideways ? 'left' : 'top']: by * distance, behavior: 'instant' });
    noteScroll(area);
  }
}

/** @param {HTMLElement} el @param {KeyStep} step */
function actOnKey(el, step) {
  const { key, text, shiftKey } = step;
  const shortcut = step.ctrlKey || step.metaKey ? key.toLowerCase() : '';
  const history = shortcut === 'y' || shiftKey ? 'Redo' : 'Undo';
  if (step.clipboard) runClipboardCommand(step.clipboard);
  else if (shortcut === 'a') document.execCommand('selectAll');
  else if (shortcut === 'z' || shortcut === 'y') editText(`history${history}`, history);
  else if (key === 'Backspace') editText('deleteContentBackward', 'delete');
  else if (key === 'Delete') editText('deleteContentForward', 'forwardDelete');
  else if (key === 'Tab') moveFocus(el, shiftKey ? -1 : 1);
  else if (key === 'Escape') dismissTopmost();
  else if (/^(Arrow|Page|Home|End)/.test(key)) pressMovingKey(el, step);
  else if (text && key === 'Enter') pressEnter(el, step);
  else if (text) insertText({ text });
}

function dismissTopmost() {
  const top = allElements().findLast((el) => el.matches('dialog:modal,:popover-open:not([popover=manual])'));
  if (top instanceof HTMLDialogElement) top.requestClose();
  else if (top instanceof HTMLElement) top.hidePopover();
}

/** @param {{steps: KeyStep[]}} input */
export async function playKeys({ steps }) {
  let allowed = true;
  for (const step of steps) {
    const el = /** @type {HTMLElement} */ (keyTarget());
    /** @param {string} type @param {number} keyCode */
    const fire = (type, keyCode) => {
      const codes = { keyCode, which: keyCode, charCode: type === 'keypress' ? keyCode : 0 };
      return dispatchOwn(
        el,
        new KeyboardEvent(type, { ...step, ...codes, bubbles: true, cancelable: true, composed: true }),
      );
    };
    if (step.down) {
      allowed = fire('keydown', step.keyCode) && (!step.text || fire('keypress', step.text.codePointAt(0) ?? 0));
      if (allowed) actOnKey(el, step);
    } else if (
      fire('keyup', step.keyCode) &&
      allowed &&
      step.key === ' ' &&
      el.matches('button,summary,input') &&
      !takesText(el)
    ) {
      el.click();
    }
    for (let turns = 0; turns < 4; turns++) await null;
  }
}
