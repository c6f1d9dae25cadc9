// Where each element was last seen, so that a click can tell whether it is at rest.

export const MOVING_PROPERTY = /^(transform|translate|scale|left|top|right|bottom|inset|margin|(max)?(width|height))/i;

/** @type {WeakMap<Element, {x: number, y: number, since: number, moved: boolean}>} */
const lastSeen = new WeakMap();

/** Remembers where an element's middle is, so that a later click need not wait to see it rest.
 * @param {Element} el @param {DOMRect} box */
export function noteBox(el, box) {
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  let seen = lastSeen.get(el);
  if (!seen || Math.abs(seen.x - x) > 0.5 || Math.abs(seen.y - y) > 0.5) {
    const now = performance.now();
    seen = { x, y, since: now, moved: seen !== undefined && now - seen.since < 100 };
    lastSeen.set(el, seen);
  }
  return seen;
}
