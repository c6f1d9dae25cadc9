/**
 * Asks before the page opens the print dialog, which would block its tab until a person closed it.
 * @param {import('./patch.js').Patcher} patcher
 */
export function holdPrint({ patch, ask }) {
  /** @type {WeakSet<Window>} */
  const held = new WeakSet();
  /** @param {Window} view */
  const hold = (view) => {
    const { print } = view;
    held.add(view);
    patch(view, 'print', { value: () => void (ask('abb:print') || print.call(view)) });
  };
  hold(window);
  // A receipt is often printed from a frame that is made for it.
  const frames = HTMLIFrameElement.prototype;
  const own = Object.getOwnPropertyDescriptor(frames, 'contentWindow')?.get;
  patch(frames, 'contentWindow', {
    /** @this {HTMLIFrameElement} */
    get() {
      const view = own?.call(this);
      if (this.contentDocument && !held.has(view)) hold(view);
      return view;
    },
  });
}
