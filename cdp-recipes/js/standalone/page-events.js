/** @typedef {ReturnType<typeof pageEvents>} PageEvents */

/**
 * How the page's own world and the page scripts talk to each other. A page may have put its own things under the
 * global names `Event`, `CustomEvent` and `dispatchEvent`, so none of those is used.
 */
export function pageEvents() {
  const { addEventListener, dispatchEvent } = Node.prototype;
  const Message = /** @type {typeof CustomEvent} */ (
    Document.prototype.createEvent.call(document, 'CustomEvent').constructor
  );
  return {
    /** True where a listener said yes. @param {string} type @param {string} [detail] @param {EventTarget} [target] */
    ask: (type, detail, target = window) =>
      !dispatchEvent.call(target, new Message(type, { cancelable: true, composed: true, detail })),
    /** A listener says yes by giving a true value.
     * @param {string} type @param {(detail: string, event: Event) => unknown} listener @param {AbortSignal} [signal] */
    answer: (type, listener, signal) =>
      addEventListener.call(
        window,
        type,
        (event) => void (listener(String(Reflect.get(event, 'detail')), event) && event.preventDefault()),
        { capture: true, signal },
      ),
  };
}
