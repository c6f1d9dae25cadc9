// Elements whose box says little about where they can be hit: the areas of an image map, and SVG outlines.

/** @param {HTMLAreaElement} area */
export function imageOf(area) {
  const map = area.closest('map');
  const images = /** @type {ParentNode} */ (area.getRootNode()).querySelectorAll('img');
  return [...images].find((image) => map && [map.name, map.id].some((name) => name && image.useMap === `#${name}`));
}

/** @param {HTMLImageElement} image */
export function areasOf(image) {
  const maps = image.useMap ? /** @type {ParentNode} */ (image.getRootNode()).querySelectorAll('map') : [];
  const map = [...maps].find(({ name, id }) => [name, id].includes(image.useMap.slice(1)));
  return [...(map?.querySelectorAll('area') ?? [])];
}

/** @param {HTMLAreaElement} area */
const coordsOf = (area) => (area.coords.match(/-?[\d.]+/g) ?? []).map(Number);

/** Firefox's own hit test stops at the image. @param {HTMLImageElement} image @param {number} x @param {number} y */
export function areaAt(image, x, y) {
  const origin = image.getBoundingClientRect();
  return areasOf(image).find((area) => {
    const [outline, box] = [
      new Path2D(/^poly/i.test(area.shape) ? `M${coordsOf(area).join(' ')}Z` : ''),
      areaBox(area),
    ];
    const [left, top, radius] = [box.x - origin.x, box.y - origin.y, box.width / 2];
    if (/^circ/i.test(area.shape)) outline.arc(left + radius, top + radius, radius, 0, 2 * Math.PI);
    else if (!/^poly/i.test(area.shape)) outline.rect(left, top, box.width, box.height);
    const canvas = new OffscreenCanvas(1, 1).getContext('2d');
    // A press on the very edge may be rounded to either side.
    return [-1, 1].every((by) => canvas?.isPointInPath(outline, x - origin.x + by, y - origin.y + by));
  });
}

/** @param {HTMLAreaElement} area */
export function areaBox(area) {
  const whole = imageOf(area)?.getBoundingClientRect() ?? new DOMRect();
  const numbers = coordsOf(area);
  if (numbers.length < 3 || !whole.width) return whole;
  const [x, y, radius] = numbers;
  const corners = /^circ/i.test(area.shape) ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const [xs, ys] = [0, 1].map((axis) => corners.filter((_, at) => at % 2 === axis));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return new DOMRect(whole.x + left, whole.y + top, Math.max(...xs) - left, Math.max(...ys) - top);
}

/** A level or upright line has a box without height or width, though its stroke shows. @param {DOMRect} box */
export const withStroke = ({ x, y, width, height }) => new DOMRect(x - 1, y - 1, width + 2, height + 2);

/** Points on the outlines in an SVG element, from their middles outwards. @param {Element} el */
export function outlinePoints(el) {
  const shapes = [el, ...el.querySelectorAll('path,line,polyline,polygon,circle,ellipse,rect')].slice(0, 4);
  return shapes
    .filter((shape) => shape instanceof SVGGeometryElement)
    .flatMap((shape) =>
      [0.5, 0.35, 0.65, 0.2, 0.8, 0.05, 0.95].map((share) => {
        const point = shape.getPointAtLength(shape.getTotalLength() * share);
        const { x, y } = point.matrixTransform(shape.getScreenCTM() ?? undefined);
        return { x, y };
      }),
    );
}
