/**
 * Lets `paste.js` know whether the page has looked at a paste's data. A terminal takes the text without cancelling
 * the event or showing anything, so nothing else would tell.
 * @param {import('./patch.js').Patch} patch @param {AbortSignal} signal
 */
export function watchPaste(patch, signal) {
  const own = Object.getOwnPropertyDescriptor(ClipboardEvent.prototype, 'clipboardData')?.get;
  let isRead = true;
  patch(ClipboardEvent.prototype, 'clipboardData', {
    get() {
      isRead = true;
      return own?.call(this);
    },
  });
  addEventListener('abb:paste-begins', () => (isRead = false), { signal });
  addEventListener('abb:paste-unread', (event) => isRead || event.preventDefault(), { signal });
}
