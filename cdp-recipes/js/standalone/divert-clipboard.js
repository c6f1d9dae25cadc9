/**
 * Sends the page's own copying and pasting to `clipboard.js`, for as long as that says that an agent is at work.
 * @param {import('./patch.js').Patcher} patcher
 */
export function divertClipboard({ patch, ask, answer }) {
  /** @param {{text: string, html?: string}} content */
  const write = (content) => {
    if (!ask('abb:write', JSON.stringify(content))) throw new DOMException('Not copied.', 'NotAllowedError');
  };
  let told = '';
  answer('abb:content', (content) => (told = content));
  /** @returns {{text: string, html?: string}} */
  const read = () => (ask('abb:read') ? JSON.parse(told) : { text: '' });
  /** @param {ClipboardItem[]} items @param {string} type */
  const textIn = async (items, type) => (await items.find((item) => item.types.includes(type))?.getType(type))?.text();
  /** @type {Record<string, (given: any) => Promise<unknown>>} */
  const methods = {
    writeText: async (text) => write({ text: String(text) }),
    write: async (items) =>
      write({ text: (await textIn(items, 'text/plain')) ?? '', html: await textIn(items, 'text/html') }),
    readText: async () => read().text,
    async read() {
      const { text, html } = read();
      return text || html ? [new ClipboardItem({ 'text/plain': text, ...(html && { 'text/html': html }) })] : [];
    },
  };
  // A page that is not served securely has none.
  const clipboard = globalThis.Clipboard?.prototype;
  for (const [name, method] of Object.entries(clipboard ? methods : {})) {
    const own = Reflect.get(clipboard, name);
    patch(clipboard, name, {
      /** @param {unknown[]} args */
      value(...args) {
        return ask('abb:agent-at-work') ? method(args[0]) : own.apply(this, args);
      },
    });
  }
  const { execCommand } = Document.prototype;
  patch(Document.prototype, 'execCommand', {
    /** @this {Document} @param {Parameters<Document['execCommand']>} args */
    value(...args) {
      const command = String(args[0]).toLowerCase();
      if (!/^(copy|cut|paste)$/.test(command) || !ask('abb:agent-at-work')) return execCommand.apply(this, args);
      return ask('abb:command', command);
    },
  });
}
