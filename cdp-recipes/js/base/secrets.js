// Which field values must never leave the page.

import { Refusal } from './dom.js';
import { mainWorld } from './driver.js';

const SECRET_AUTOCOMPLETE = /password|cc-(number|csc|exp)|one-time-code/i;
const SECRET_NAME = /passw(or)?d|card.?(num|no\b)|credit.?card|\bcc.?(num|no\b)|cvv|cvc|\bcsc\b|security.?code/i;

/** @type {WeakSet<Element>} A password stays one after "show password". */
const secretFields = new WeakSet();

/** @param {string} value */
function isCardNumber(value) {
  const digits = value.replace(/[ -]/g, '');
  if (!/^[2-6]\d{13,18}$/.test(digits)) return false;
  const weighted = [...digits].reverse().map((digit, at) => Number(digit) * (at % 2 ? 2 : 1));
  return weighted.reduce((sum, each) => sum + (each > 9 ? each - 9 : each), 0) % 10 === 0;
}

/** @param {Element} el */
export function isSecret(el) {
  if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)) return false;
  if (/^(checkbox|radio|button|submit|reset|image)$/.test(el.type)) return false;
  const names = [el.name, el.id, el.placeholder, el.ariaLabel, el.labels?.[0]?.textContent].join(' ');
  const masked = getComputedStyle(el).getPropertyValue('-webkit-text-security');
  if (el.type === 'password' || SECRET_AUTOCOMPLETE.test(el.getAttribute('autocomplete') ?? '')) secretFields.add(el);
  return (
    secretFields.has(el) || SECRET_NAME.test(names) || (masked !== '' && masked !== 'none') || isCardNumber(el.value)
  );
}

/** @param {Element} el */
export const markSecret = (el) => void secretFields.add(el);

/** @type {'code' | 'secret' | undefined} Code can take a document's listeners away, and not this. */
let entrusted;

/** The event is for another driver's copy of these scripts. @param {'code' | 'secret'} what */
export const hasBeenGiven = (what) => entrusted === what || mainWorld.ask(`abb:has-${what}`);

/** A document gets either a secret or an agent's code. @param {{what: 'code' | 'secret'}} given */
export function entrust({ what }) {
  if (hasBeenGiven(what === 'code' ? 'secret' : 'code')) {
    const message = what === 'code' ? 'a secret, so no code may run in it' : 'code, which could read a secret';
    throw new Refusal('secret_not_allowed', `This page has been given ${message}.`);
  }
  if (!entrusted) mainWorld.answer(`abb:has-${what}`, () => true);
  entrusted = what;
}
