/**
 * Whether this document and those around it are granted. It runs before any script of theirs.
 * @param {{hosts: [string, boolean][], origins: [string, string, number | null][] | null, closedPorts: number[],
 *   loopback: string, levels: [string, boolean][]}} rules
 *   `hosts` and `levels` have the narrowest pattern first. `origins` are the extension's: a scheme, a host pattern and a port.
 * @param {boolean} allowsBlank
 */
export function isGranted({ hosts, origins, closedPorts, loopback, levels }, allowsBlank) {
  /** @param {string} origin */
  const granted = (origin) => {
    const parts = /^(https?):\/\/(.*?)\.?(?::(\d+))?$/.exec(origin);
    if (!parts) return false;
    const [, scheme, host] = parts;
    const port = Number(parts[3] ?? (scheme === 'http' ? 80 : 443));
    /** @param {string} pattern */
    const covers = (pattern) => (pattern.startsWith('*') ? `.${host}`.endsWith(pattern.slice(1)) : pattern === host);
    const verdict = hosts.find(([pattern]) => covers(pattern))?.[1];
    if (verdict === false || (closedPorts.includes(port) && new RegExp(loopback).test(host))) return false;
    if (levels.find(([pattern]) => covers(pattern))?.[1] === false) return false;
    if (!origins) return verdict === true;
    return origins.some((each) => ['*', scheme].includes(each[0]) && covers(each[1]) && (each[2] ?? port) === port);
  };
  const around = [...location.ancestorOrigins];
  if (!around.every(granted)) return false;
  if (location.protocol !== 'about:') return granted(location.origin);
  return self.origin === 'null' ? around.length > 0 || allowsBlank : granted(self.origin);
}
