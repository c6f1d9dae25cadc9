// A field's form, and the button that sends it.

import { Refusal, closestOf } from '../../base/dom.js';
import { unclobbered } from '../../base/forms.js';
import { describe } from '../../base/names.js';
import { isSecret } from '../../base/secrets.js';
import { pressable } from '../../element/aim.js';
import { resolveCurrent } from '../../element/successor.js';
import { handleOf } from '../../page/identity.js';
import { kindOf } from './fields.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

/** @param {Element} field */
export function defaultButton(field) {
  const form =
    unclobbered(/** @type {HTMLInputElement} */ (field).form) ??
    closestOf(field, (each) => each instanceof HTMLFormElement);
  if (!form) return null;
  const root = /** @type {ParentNode} */ (form.getRootNode());
  const buttons = [...root.querySelectorAll('button,input')].map((each) => /** @type {HTMLButtonElement} */ (each));
  const native = buttons.find((each) => unclobbered(each.form) === form && /^(submit|image)$/.test(each.type));
  return native ?? form.querySelector('[type=submit]');
}

/** How `submit` would go: by Enter in the field, or by this button where Enter only makes a new line.
 * @param {{handle: Handle}} target */
export function submitter({ handle }) {
  const el = resolveCurrent(handle);
  const button = defaultButton(el);
  return { presses: button && pressable(button), button: button && kindOf(el) !== 'line' ? handleOf(button) : null };
}

/** The browser would refuse to submit without a word to the page. @param {{handle: Handle}} target */
export function requireValidForm({ handle }) {
  const el = /** @type {HTMLInputElement} */ (resolveCurrent(handle));
  const form = unclobbered(el.form);
  if (!form || form.hasAttribute('novalidate') || defaultButton(el)?.hasAttribute('formnovalidate')) return;
  const invalid = /** @type {HTMLInputElement | null} */ (form.querySelector(':invalid:not(fieldset)'));
  const reason = invalid
    ? `${describe(invalid)}: ${isSecret(invalid) ? 'not valid' : invalid.validationMessage}`
    : 'its button is disabled';
  if (invalid || defaultButton(el)?.matches(':disabled')) {
    throw new Refusal('input_not_delivered', `The text was entered, but the form cannot be submitted (${reason}).`);
  }
}
