// The proof that one knows a secret, as the gateway's `Secret::proof` makes it.

/** @param {string} secret @param {string} sender @param {string | number} port @param {string} nonce */
export async function sign(secret, sender, port, nonce) {
  const bytes = new TextEncoder();
  const key = await crypto.subtle.importKey('raw', bytes.encode(secret), { name: 'HMAC', hash: 'SHA-256' }, false, [
    'sign',
  ]);
  const signature = new Uint8Array(await crypto.subtle.sign('HMAC', key, bytes.encode(`${sender}:${port}:${nonce}`)));
  return [...signature].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}
