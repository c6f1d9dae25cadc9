// Colours as the browser computes them.

/** @typedef {[red: number, green: number, blue: number, alpha: number]} Colour Alpha is from 0 to 1. */

const MAX_COLOURS = 500;
/** @type {Map<string, Colour>} */
const colours = new Map();

/** Drawing it is the only way that takes every colour space. @param {string} css @returns {Colour} */
function drawnColour(css) {
  const pixel = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  if (!pixel) return [0, 0, 0, 1];
  pixel.fillStyle = css;
  pixel.fillRect(0, 0, 1, 1);
  const { data } = pixel.getImageData(0, 0, 1, 1);
  return [data[0], data[1], data[2], data[3] / 255];
}

/** @param {string} css */
export function colourOf(css) {
  let colour = colours.get(css);
  if (!colour) {
    const [red, green, blue, alpha = 1] = css.match(/[\d.]+/g)?.map(Number) ?? [];
    if (colours.size > MAX_COLOURS) colours.clear();
    colours.set(css, (colour = css.startsWith('rgb') ? [red, green, blue, alpha] : drawnColour(css)));
  }
  return colour;
}

/** @param {Colour} top @param {Colour} under @returns {Colour} */
export function laidOver([red, green, blue, alpha], under) {
  /** @param {number} own @param {number} at */
  const mixed = (own, at) => own * alpha + under[at] * (1 - alpha);
  return [mixed(red, 0), mixed(green, 1), mixed(blue, 2), 1];
}

/** How far it stands out from what is under it, from 0 to 255. @param {Colour} top @param {Colour} under */
export const contrastOf = (top, under) =>
  top[3] * Math.max(Math.abs(top[0] - under[0]), Math.abs(top[1] - under[1]), Math.abs(top[2] - under[2]));
