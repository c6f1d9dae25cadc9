// A form has a property for each of its fields, and those hide the DOM's own: a field named `parentNode` or `matches`
// would send any walk of the page astray. So `dom.js` hands out each form behind a proxy that sees past them.

/** @type {WeakMap<object, HTMLFormElement>} */
const proxies = new WeakMap();
/** @type {WeakMap<object, HTMLFormElement>} */
const proxied = new WeakMap();

/** @type {ProxyHandler<HTMLFormElement>} */
const PAST_FIELDS = {
  has: (_, name) => name in HTMLFormElement.prototype,
  get(form, name) {
    const value = Reflect.get(HTMLFormElement.prototype, name, form);
    return typeof value === 'function' ? value.bind(form) : value;
  },
};

/** @template T @param {T} node @returns {T} */
export function unclobbered(node) {
  if (!(node instanceof HTMLFormElement) || proxied.has(node)) return node;
  let proxy = proxies.get(node);
  if (!proxy) {
    proxies.set(node, (proxy = new Proxy(node, PAST_FIELDS)));
    proxied.set(proxy, node);
  }
  return /** @type {T} */ (proxy);
}

/** The browser's own functions take no proxy as an argument. @template {object} T @param {T} node @returns {T} */
export const nativeNode = (node) => /** @type {T} */ (proxied.get(node) ?? node);
