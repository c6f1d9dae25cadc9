// What stands between an agent and the page.

import { allElements, clip, closestOf, elementAt, isShown, isWithin, tagOf, tidy } from '../../base/dom.js';
import { nameOf } from '../../base/names.js';
import { roleOf } from '../../base/roles.js';
import { textOf } from '../../element/content.js';
import { queryAll } from '../../element/locate.js';
import { handleOf } from '../../page/identity.js';
import { isPinned, openModals } from '../../element/modal.js';
import { scrollers } from '../input/scroll.js';

const CAPTCHA = /captcha|turnstile|challenges\.cloudflare|arkoselabs|geetest/i;
const CAPTCHA_WORDS = /verify (that )?you are (a )?human|not a robot|are you a robot|人机验证|安全验证|滑块验证/i;
const CONSENT_WORDS = /cookie|consent|privacy (choices|preferences)|gdpr|隐私/i;
const CONSENT_BUTTON = /accept|agree|allow|reject|got it|\bok\b|akzeptieren|accepter|aceptar|同意|接受/i;
const MAX_EACH = 10;

/** @param {Element} el */
function isCaptcha(el) {
  const src = el.getAttribute('src') ?? '';
  const hints = [src, el.getAttribute('id'), el.getAttribute('class'), el.getAttribute('title')].join(' ');
  // An invisible check asks nothing of anyone.
  return CAPTCHA.test(hints) && !/size=invisible/.test(src) && !el.closest('.grecaptcha-badge') && isShown(el);
}

/** @param {Element} el */
function asksConsent(el) {
  const buttons = () => queryAll('button,a,[role=button],[type=button],[type=submit]', el);
  if (!isShown(el)) return false;
  if (el.matches('iframe')) return /consent|cookie/i.test(`${el.getAttribute('title')} ${el.getAttribute('id')}`);
  return CONSENT_WORDS.test(textOf(el)) && buttons().some((button) => CONSENT_BUTTON.test(nameOf(button, 'button')));
}

export function blocker() {
  if (!document.body) return null;
  const brief = document.body.innerText.length < 1500;
  const hinted = queryAll('iframe,img,[id*=captcha i],[class*=captcha i],[class*=turnstile],[class*=geetest]');
  if (hinted.some(isCaptcha) || (brief && CAPTCHA_WORDS.test(document.body.innerText))) {
    return { type: 'captcha', hint: 'Only the person can pass this check. Ask them.' };
  }
  const modals = openModals();
  const passwords = queryAll('input[type=password]').filter(isShown);
  const signsIn = passwords.length === 1 && !passwords[0].matches('[autocomplete=new-password]');
  if (signsIn && (brief || modals.some((modal) => isWithin(passwords[0], modal)))) {
    return { type: 'login', hint: "The page asks for a sign-in. Use the site's `secrets`, or ask the person." };
  }
  const edges = [0.05, 0.5, 0.95].flatMap((across) =>
    [0.03, 0.5, 0.9, 0.97].map((down) => elementAt(innerWidth * across, innerHeight * down)),
  );
  const banners = new Set(edges.flatMap((el) => closestOf(el, isPinned) ?? []));
  const named = queryAll('[id*=cookie i],[id*=consent i],[class*=cookie i],[class*=consent i]').slice(0, MAX_EACH);
  return [...modals, ...banners, ...named].some(asksConsent)
    ? { type: 'consent', hint: 'A consent banner is open. Answer it first.' }
    : null;
}

/** @param {Element} el */
function isSearchBox(el) {
  if (!el.matches('input,textarea,[role=searchbox]') || !/^(searchbox|textbox|combobox)$/.test(roleOf(el)))
    return false;
  const hints = [
    roleOf(el),
    nameOf(el, 'textbox'),
    ...['name', 'id', 'placeholder'].map((name) => el.getAttribute(name)),
  ];
  return (/search|query|\bq\b|搜索/i.test(hints.join(' ')) || !!el.closest('search,[role=search]')) && isShown(el);
}

export function inspect() {
  /** @param {Element[]} elements @param {(el: Element) => string} nameFor */
  const listed = (elements, nameFor) =>
    elements
      .slice(0, MAX_EACH)
      .map((el) => ({ handle: handleOf(el), selector: tagOf(el), name: clip(tidy(nameFor(el)), 120) }));
  return {
    modals: listed(openModals(), (el) => nameOf(el, 'dialog') || textOf(el)),
    scrollables: listed(scrollers(), (el) => `${Math.round(el.scrollTop)} of ${el.scrollHeight - el.clientHeight} px`),
    searchBoxes: listed(allElements().filter(isSearchBox), (el) => nameOf(el, 'textbox')),
    blocker: blocker(),
  };
}
