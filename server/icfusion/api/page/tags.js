// Placing the labels of a picture, so that none covers another or is cut off.

import { clamp } from "./geometry.js";

const MOST_TRIES = 24;

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** Each of `tags` is `{ node, point }`. It goes above its point, or else in the nearest free row. */
export function placeTags(tags, width, height) {
  const sizes = tags.map(({ node }) => [node.offsetWidth, node.offsetHeight]); // all reads before any write
  const taken = [];
  tags.forEach(({ node, point }, n) => {
    const [tagWidth, tagHeight] = sizes[n];
    const inRow = (row) => ({
      x: clamp(Math.round(point[0] * width), 0, width - tagWidth),
      y: clamp(Math.round(clamp(point[1]) * height) + (row - 1) * tagHeight, 0, height - tagHeight),
      width: tagWidth,
      height: tagHeight,
    });
    const places = Array.from({ length: MOST_TRIES }, (_, k) => inRow(k % 2 ? -(k + 1) / 2 : k / 2));
    const place = places.find((each) => !taken.some((other) => overlap(each, other))) ?? places[0];
    taken.push(place);
    node.style.translate = `${place.x}px ${place.y}px`;
  });
}
