// Points are [x, y] and boxes [x1, y1, x2, y2], as fractions of a picture. A matrix is a 3x3 homography.

export const clamp = (value, low = 0, high = 1) => Math.max(low, Math.min(value, high));
export const percent = (fraction) => `${100 * fraction}%`;
export const fractionsOf = (box, { width, height }) => box.map((side, n) => side / (n % 2 ? height : width));

export function mapped([x, y], matrix) {
  const [u, v, w] = matrix.map(([a, b, c]) => a * x + b * y + c);
  return [u / w, v / w];
}

/** The adjugate, which is the inverse up to a scale that a homography ignores. */
export function inverse([[a, b, c], [d, e, f], [g, h, i]]) {
  return [
    [e * i - f * h, c * h - b * i, b * f - c * e],
    [f * g - d * i, a * i - c * g, c * d - a * f],
    [d * h - e * g, b * g - a * h, a * e - b * d],
  ];
}

/** As the CSS transform of an element of this size, about its top left corner. */
export function asTransform([[a, b, c], [d, e, f], [g, h, i]], width, height) {
  const columns = [
    [a, (d * height) / width, 0, g / width],
    [(b * width) / height, e, 0, h / height],
    [0, 0, i, 0],
    [c * width, f * height, 0, i],
  ];
  return `matrix3d(${columns.flat().map((value) => value / i)})`;
}

export const cornersOf = ([x1, y1, x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];
export const middleOf = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

/** Inside the picture, and with no more digits than a pixel needs. */
export const tidied = (point) => point.map((value) => Number(clamp(value).toFixed(4)));

/** All moved alike, and no further than the picture's edge allows. */
export function shifted(points, [dx, dy]) {
  const [x1, y1, x2, y2] = boundsOf(points);
  return points.map(([x, y]) => tidied([x + clamp(dx, -x1, 1 - x2), y + clamp(dy, -y1, 1 - y2)]));
}

export function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}
