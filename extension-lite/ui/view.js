// Brings a page in line with a description of it. An element stays the same one for as long as its `key` is there, so it keeps
// the focus, what was typed in it, and a press that has begun. Text is only ever set as text.

/** @import {Content, View} from './types.js' */

/** @param {Content} content @returns {(View | string)[]} */
const flat = (content) => (Array.isArray(content) ? content.flatMap(flat) : content ? [content] : []);

/** `props` are the element's properties, or with a dash its attributes. `onCreate` is called once, with the element.
 * @param {string} kind A tag, and its classes after dots. @param {Record<string, any>} props @param {...Content} children @returns {View} */
export function h(kind, props, ...children) {
  const [tag, ...classes] = kind.split('.');
  return { tag, props: { className: classes.join(' '), ...props }, children: flat(children) };
}

/** @type {WeakMap<Node, {key: string, props: Record<string, any>}>} */
const drawn = new WeakMap();

/** @param {HTMLElement} el @param {Record<string, any>} before @param {Record<string, any>} props */
function setProps(el, before, props) {
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    // A list shows what holds, also where the person's choice was not taken.
    const now = el instanceof HTMLSelectElement && name === 'value' ? el.value : before[name];
    if (name === 'key' || name === 'onCreate' || value === now) continue;
    if (!name.includes('-')) Reflect.set(el, name, value ?? '');
    else if (value === undefined) el.removeAttribute(name);
    else el.setAttribute(name, value);
  }
}

/** @param {HTMLElement} parent @param {Content} content */
export function draw(parent, content) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  const wanted = flat(content).map((view) => {
    const kind = typeof view === 'string' ? '' : `${view.tag} ${view.props.key ?? view.props.className}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return { view, key: `${kind} ${counts.get(kind)}` };
  });
  const old = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.key, node]));
  const keys = new Set(wanted.map(({ key }) => key));
  for (const node of [...parent.childNodes]) if (!keys.has(drawn.get(node)?.key ?? '')) node.remove();
  let next = parent.firstChild;
  for (const { view, key } of wanted) {
    const node = old.get(key) ?? (typeof view === 'string' ? new Text() : document.createElement(view.tag));
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (typeof view === 'string') {
      if (node.nodeValue !== view) node.nodeValue = view;
    } else if (node instanceof HTMLElement) {
      draw(node, view.children);
      setProps(node, drawn.get(node)?.props ?? {}, view.props);
      if (!old.has(key)) view.props.onCreate?.(node);
    }
    drawn.set(node, { key, props: typeof view === 'string' ? {} : view.props });
  }
}
