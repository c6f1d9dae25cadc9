// What a question tells beside its first line. The dashboard is served this file too. Text is only ever set as text.

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {string} kind
 * @property {string} agent
 * @property {number} tabId
 * @property {string} site
 * @property {string} text
 * @property {string} [title]
 * @property {string} [element]
 * @property {string} [around]
 * @property {string | null} [body]
 * @property {[name: string, value: string][]} [fields]
 */

/** @param {string} tag @param {...(string | Node)} content */
function holding(tag, ...content) {
  const el = document.createElement(tag);
  el.append(...content);
  return el;
}

/** The element with its page and its picture, and then the request's fields.
 * @param {Question} question @param {() => Promise<string | undefined>} picture */
export function details({ title, element, around, body, fields = [] }, picture) {
  const parts = [];
  if (element) {
    const image = Object.assign(new Image(), { alt: element, hidden: true });
    picture().then((src) => src && Object.assign(image, { src, hidden: false }));
    parts.push(holding('p', `${title}: `, holding('b', element)), holding('blockquote', around ?? ''), image);
  }
  const pairs = fields.flatMap(([name, value]) => [holding('dt', name), holding('dd', value)]);
  if (pairs.length || body) parts.push(pairs.length ? holding('dl', ...pairs) : holding('pre', body ?? ''));
  return parts;
}
