// One press has one effect, and it is the one that the person saw. A control takes no press just after it has come under the
// pointer, taken another's place, or changed its meaning. Only Stop, which has `data-urgent`, is not held up by that.

const UNSTEADY_MS = 600;
const FADE_MS = 150;
const CONTROLS = 'button,select,summary';

/** @type {WeakMap<Element, number>} Since when each has been where it is. */
const arrivals = new WeakMap();
let pointer = { x: -1, y: -1 };
/** @type {{control?: Element, at: number}} */
let lastPress = { at: -Infinity };

function places() {
  const controls = [...document.querySelectorAll(CONTROLS)].filter((control) => control.checkVisibility());
  /** @param {Element} control */
  const place = (control) => ({
    box: control.getBoundingClientRect(),
    meaning: control.ariaLabel ?? control.textContent,
  });
  return new Map(controls.map((control) => [control, place(control)]));
}

/** @param {DOMRect} one @param {{left: number, right: number, top: number, bottom: number}} other */
const overlap = (one, other) =>
  one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;

/** @param {Element} control */
function noteArrival(control) {
  arrivals.set(control, performance.now());
  if (control.hasAttribute('data-urgent')) return;
  // By the same clock, and a little longer, so that it never looks ready before it is.
  const dimming = control.animate({ opacity: [0.45, 1] }, { delay: UNSTEADY_MS, duration: FADE_MS, fill: 'backwards' });
  dimming.startTime = performance.now();
}

/** Every change to the page goes through this. @param {() => void} change */
export function steadily(change) {
  const before = places();
  change();
  const after = places();
  /** @param {Element} control */
  const hasStayed = (control) => {
    const [was, is] = [before.get(control), after.get(control)];
    return was && is && was.meaning === is.meaning && Math.hypot(was.box.x - is.box.x, was.box.y - is.box.y) < 4;
  };
  const underPointer = { left: pointer.x, right: pointer.x, top: pointer.y, bottom: pointer.y };
  for (const [control, { box, meaning }] of after) {
    const isNew = !hasStayed(control);
    // One that has stayed can be laid bare by another that goes.
    const takesPlace = [...before].some(
      ([other, then]) =>
        overlap(box, then.box) && (other === control ? then.meaning !== meaning : isNew || !hasStayed(other)),
    );
    if (!takesPlace && !(isNew && overlap(box, underPointer))) continue;
    noteArrival(control);
  }
}

/** By the time of the input, since a busy page hears of it late. @param {Element} control @param {MouseEvent} event */
function isTooSoon(control, { detail: clicks, timeStamp }) {
  const followsPress = timeStamp - lastPress.at < UNSTEADY_MS;
  if (clicks > 1 || (followsPress && lastPress.control === control)) return true;
  // A key goes to the focus, wherever that has moved.
  if (!clicks || control.hasAttribute('data-urgent')) return false;
  return timeStamp - (arrivals.get(control) ?? -Infinity) < UNSTEADY_MS;
}

/** A list opens when the button goes down, and all else acts on the click. @param {MouseEvent} event */
function guard(event) {
  const control = event.target instanceof Element ? event.target.closest(CONTROLS) : null;
  if (!control || (event.type === 'mousedown') !== (control.localName === 'select')) return;
  if (!isTooSoon(control, event)) return void (lastPress = { control, at: event.timeStamp });
  event.preventDefault();
  event.stopImmediatePropagation();
}

addEventListener('click', guard, true);
addEventListener('mousedown', guard, true);
addEventListener('pointermove', ({ clientX: x, clientY: y }) => (pointer = { x, y }), true);
addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && event.preventDefault(), true);
// The debugging bar moves the whole page as it comes and goes.
let toolbarsHeight = outerHeight - innerHeight;
addEventListener('resize', () => {
  if (Math.abs(outerHeight - innerHeight - toolbarsHeight) < 4 || outerHeight <= innerHeight) return;
  toolbarsHeight = outerHeight - innerHeight;
  document.querySelectorAll(CONTROLS).forEach(noteArrival);
});
