// A page's main content, its links, and its chat turns.

import { Refusal, allElements, clip, closestOf, isShown, isWithin, parentOf, tagOf, tidy } from '../../base/dom.js';
import { unclobbered } from '../../base/forms.js';
import { nameOf } from '../../base/names.js';
import { cleanHtml, escapeHtml, rawHtml, textOf } from '../../element/content.js';
import { codeEditorAround, documentOf, editorsIn } from '../../element/editors.js';
import { isPresented, queryAll, rankText, resolve, search, textHits } from '../../element/locate.js';
import { hideMark, ownTitle, showMarkAgain } from '../../page/marks.js';
import { openModals } from '../../element/modal.js';
import { tableAsHtml, tableAsText } from './table-text.js';

/** @typedef {import('../../element/locate.js').Handle} Handle */

const AROUND_CONTENT =
  'nav,aside,[role=navigation],[role=complementary],[role=banner],[role=contentinfo],body>header,body>footer';
const MAX_LINKS = 5000;
const MAX_WATCHED = 20;
const MAX_WATCHED_TEXT = 200_000;
const MAX_CONTENT = 20_000_000;
const SPEAKER_ATTRIBUTES = [
  'data-message-author-role',
  'data-role',
  'data-author',
  'data-sender',
  'data-turn',
  'data-testid',
  'class',
];

const bodyOf = () => document.body ?? document.documentElement;

/** @param {Element} el */
const proseLength = (el) => (el instanceof HTMLElement && el.checkVisibility() ? el.innerText.length : 0);

/** The landmark or the container that holds most of what the page says, else the body. */
function mainContent() {
  const body = bodyOf();
  const total = proseLength(body);
  for (const selector of ['main,[role=main]', 'article']) {
    const found = queryAll(selector).filter(
      (el) => isShown(el) && !(selector !== 'article' && parentOf(el)?.closest(selector)),
    );
    if (found.length === 1 && textOf(found[0]).length >= Math.min(total * 0.4, 400) && total > 0) return found[0];
  }
  /** Text outside links. @param {Element} el */
  const weight = (el) =>
    proseLength(el) - [...el.querySelectorAll('a')].reduce((sum, link) => sum + proseLength(link), 0);
  const needed = weight(body) * 0.85;
  let best = /** @type {Element} */ (body);
  for (let next = total > 1500 ? best : undefined; next;) {
    best = next;
    next = [...best.children].map(unclobbered).find((child) => child.matches('div,section') && weight(child) >= needed);
  }
  // Going deeper must not lose the title.
  const title = document.querySelector('h1');
  while (title && best !== body && !isWithin(title, best)) best = parentOf(best) ?? body;
  return best;
}

/** @param {Element} el */
function speakerOf(el) {
  const tokens = [el.localName, ...SPEAKER_ATTRIBUTES.map((name) => el.getAttribute(name))].join(' ');
  if (/avatar|icon|input|name|profile|button|select-/i.test(tokens)) return '';
  if (/(^|[\s_-])(user|human|question|prompt|outgoing)($|[\s_-])/i.test(tokens)) return 'user';
  return /(^|[\s_-])(assistant|bot|ai|answer|model|response|incoming)($|[\s_-])/i.test(tokens) ? 'assistant' : '';
}

/** @param {Element} root */
function turnsOf(root) {
  const marked = allElements(root).filter((el) => speakerOf(el) && isShown(el));
  // An element that holds both speakers is the conversation, not a turn.
  const single = marked.filter(
    (el) => !marked.some((inner) => isWithin(inner, el) && speakerOf(inner) !== speakerOf(el)),
  );
  const outermost = single.filter((el) => !single.some((outer) => outer !== el && isWithin(el, outer)));
  const turns = outermost.map((el) => ({ role: speakerOf(el), text: textOf(el, { skip: 'button' }).trim() }));
  return turns.filter(({ text }) => text);
}

/** @param {Element} root */
function linksUnder(root) {
  const links = [root, ...allElements(root)].filter(
    (el) => el instanceof HTMLAnchorElement || el instanceof HTMLAreaElement,
  );
  return links.filter((link) => link.hasAttribute('href'));
}

/** @param {HTMLAnchorElement | HTMLAreaElement} link */
const describeLink = (link) => ({
  text: nameOf(link, 'link') || (isShown(link) ? '' : clip(tidy(link.textContent), 300)),
  href: clip(link.href, 2000),
  visible: isShown(link),
});

/** The address of the PDF that this document is, or that is nearly all that this element shows. @param {Element} root */
function pdfIn(root) {
  if (document.contentType === 'application/pdf') return location.href;
  const embedded = [root, ...root.querySelectorAll('embed,object,iframe')].find((el) => {
    const address = el.getAttribute('src') ?? el.getAttribute('data') ?? '';
    return (el.getAttribute('type') === 'application/pdf' || /\.pdf($|[?#])/i.test(address)) && isShown(el);
  });
  const address = embedded?.getAttribute('src') ?? embedded?.getAttribute('data');
  return address && proseLength(root) < 200 ? URL.parse(address, document.baseURI)?.href : undefined;
}

/** The documents of the editors in these parts, by the element that each replaces. @param {Element[]} fields */
async function documentsOf(fields) {
  /** @type {Map<Element, string>} */
  const texts = new Map();
  let isWhole = true;
  for (const field of fields) {
    const read = await documentOf(field);
    const text = read.isWhole ? read.text : `${read.text}\n(The editor has more lines than these.)`;
    texts.set(codeEditorAround(field) ?? field, text);
    isWhole &&= read.isWhole;
  }
  return { texts, isWhole };
}

/** Until the page's own world is `patched`, an editor's model cannot be asked, and this only says that there is one.
 * @param {{handle?: Handle, format: string, withHtml: boolean, withLinks: boolean, patched: boolean}} request */
export async function read({ handle, format, withHtml, withLinks, patched }) {
  let root = handle ? resolve(handle) : format === 'raw' ? document.documentElement : mainContent();
  const skip = !handle && root === document.body && proseLength(root) > 1500 ? AROUND_CONTENT : '';
  // What the page has just put in front of the person belongs to any reading of it.
  const notices =
    handle || format === 'raw' ? [] : [...openModals(), ...queryAll('[role=alert],[role=status]').filter(isShown)];
  const others = notices.filter((el) => !isWithin(el, root));
  const editors = format === 'raw' ? [] : [root, ...others].flatMap(editorsIn);
  if (editors.length && !patched) return null;
  const { texts, isWhole } = await documentsOf(editors);
  root = [...texts.keys()].find((editor) => isWithin(root, editor)) ?? root;
  const parts = [root, ...others];
  /** @param {Element} el */
  const asHtml = (el) =>
    texts.has(el) ? `<pre><code>${escapeHtml(texts.get(el) ?? '')}</code></pre>` : tableAsHtml(el);
  /** @param {Element} el */
  const asText = (el) => texts.get(el) ?? tableAsText(el);
  const html = () => parts.map((part) => cleanHtml(part, skip, asHtml)).join('');
  const turns = format === 'chat' ? turnsOf(root) : [];
  let content;
  if (format === 'raw') {
    hideMark();
    content = rawHtml(root);
    showMarkAgain();
  } else if (format === 'html' || format === 'markdown') content = html();
  else if (turns.length)
    content = turns.map(({ role, text }) => `${role === 'user' ? 'Q' : 'A'}: ${text}`).join('\n\n');
  else
    content = parts
      .map((part) => texts.get(part) ?? textOf(part, { skip, override: asText }).replace(/^[ \n]+|[ \n]+$/g, ''))
      .filter(Boolean)
      .join('\n\n');
  if (content.length > MAX_CONTENT)
    throw new Refusal('too_large', `The content is over ${MAX_CONTENT} characters. Read one element of it.`);
  return {
    content,
    isWhole,
    pdf: format === 'raw' ? undefined : pdfIn(root),
    turns,
    selector: tagOf(root),
    html: withHtml ? clip(html(), MAX_CONTENT) : undefined,
    links: withLinks ? linksUnder(root).slice(0, MAX_LINKS).map(describeLink) : [],
  };
}

/** Null where the selector matches nothing. @param {{selector?: string, text?: string}} filter */
export function links({ selector, text }) {
  const roots = selector === undefined ? [document.documentElement] : queryAll(selector);
  if (!roots.length) return null;
  const all = [...new Set(roots.flatMap(linksUnder))].map(describeLink);
  return all.filter((link) => !text || rankText(link.text, tidy(text)) <= 4).slice(0, MAX_LINKS + 1);
}

export function frameInfo() {
  return {
    title: ownTitle(),
    readyState: document.readyState,
    designMode: document.designMode,
    bodyIsContentEditable: document.body?.isContentEditable ?? false,
    inputCount: queryAll('input:not([type=hidden]),textarea,select,[contenteditable]:not([contenteditable=false])')
      .length,
    bodyTextLength: document.body && innerWidth ? textOf(document.body).trim().length : 0,
  };
}

/** How many visible elements fit, for `wait`. @param {{selector?: string, text?: string}} query */
export function countShown({ selector, text }) {
  if (!document.documentElement) return 0;
  if (selector !== undefined) return search({ selector, text }).filter(({ el }) => isPresented(el)).length;
  return textHits(tidy(text), bodyOf()).filter(({ el }) => isShown(el)).length;
}

/** The visible elements that fit, each with its text, and whether the page says that it is still writing it.
 * @param {{handle?: Handle, query?: import('../../element/locate.js').Query}} target */
export function textsShown({ handle, query }) {
  const elements = handle ? [resolve(handle)] : query ? search(query).map(({ el }) => el) : [bodyOf()];
  return elements
    .filter(isPresented)
    .slice(-MAX_WATCHED)
    .map((el) => ({
      text: clip(textOf(el).trim(), MAX_WATCHED_TEXT),
      busy: !!closestOf(el, (each) => each.getAttribute('aria-busy') === 'true'),
    }));
}
