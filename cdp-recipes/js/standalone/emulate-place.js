/** @typedef {{latitude: number, longitude: number, accuracy?: number}} Place */

/**
 * Answers the page's questions for its place, with no prompt. Without a place the browser answers them again.
 * @param {import('./page-events.js').PageEvents} events
 * @param {Place | null} place
 */
export function emulatePlace({ ask, answer }, place) {
  if (ask('abb:place', JSON.stringify(place)) || !place) return;
  const [methods, permissions] = [Geolocation.prototype, Permissions.prototype];
  const { getCurrentPosition, watchPosition, clearWatch } = methods;
  const { query } = permissions;
  /** @type {Map<number, PositionCallback>} By ids below 0, which the browser never gives. */
  const watchers = new Map();
  let lastId = 0;
  /** @param {PositionCallback} listener */
  const tell = (listener) => {
    const coords = { accuracy: 10, altitude: null, altitudeAccuracy: null, heading: null, speed: null, ...place };
    setTimeout(listener, 0, { coords, timestamp: Date.now() });
  };
  methods.getCurrentPosition = function (listener, ...rest) {
    return place ? tell(listener) : getCurrentPosition.call(this, listener, ...rest);
  };
  methods.watchPosition = function (listener, ...rest) {
    if (!place) return watchPosition.call(this, listener, ...rest);
    watchers.set(--lastId, listener);
    tell(listener);
    return lastId;
  };
  methods.clearWatch = function (id) {
    if (!watchers.delete(id)) clearWatch.call(this, id);
  };
  permissions.query = async function (asked) {
    const status = await query.call(this, asked);
    if (place && asked.name === 'geolocation') Object.defineProperty(status, 'state', { value: 'granted' });
    return status;
  };
  answer('abb:place', (next) => {
    place = JSON.parse(next);
    if (place) watchers.forEach(tell);
    return true;
  });
}
