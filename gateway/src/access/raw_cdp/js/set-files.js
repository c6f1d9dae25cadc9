/**
 * Does what `DOM.setFileInputFiles` does, from bytes.
 * @this {HTMLInputElement}
 * @param {{name: string, mime: string, base64: string}[]} files
 */
export function setFiles(files) {
  if (this.type !== 'file') throw new Error('Node is not a file input element');
  const transfer = new DataTransfer();
  for (const { name, mime, base64 } of files) {
    transfer.items.add(new File([Reflect.get(Uint8Array, 'fromBase64')(base64)], name, { type: mime }));
  }
  this.files = transfer.files;
  for (const type of ['input', 'change']) this.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
}
