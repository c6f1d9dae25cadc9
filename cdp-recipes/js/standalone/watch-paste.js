/**
 * Lets `paste.js` know whether the page has looked at a paste's data. A terminal takes the text without cancelling
 * the event or showing anything, so nothing else would tell.
 * @param {import('./patch.js').Patcher} patcher
 */
export function watchPaste({ patch, answer }) {
  const own = Object.getOwnPropertyDescriptor(ClipboardEvent.prototype, 'clipboardData')?.get;
  let isRead = true;
  patch(ClipboardEvent.prototype, 'clipboardData', {
    get() {
      isRead = true;
      return own?.call(this);
    },
  });
  answer('abb:paste-begins', () => (isRead = false));
  answer('abb:paste-unread', () => !isRead);
}
