/** Writes names beside the spheres: the most important first, and none on top of another. */

export type Label = {
  text: string;
  x: number;
  y: number;
  radius: number;
  strong: boolean;
  ringed: boolean;
};
type Box = [left: number, top: number, right: number, bottom: number];

const MAX_LABELS = 250;
const MAX_CHARACTERS = 30;
const HALF_HEIGHT = 8;
/** A label may cover a sphere this small. */
const SPECK = 2.5;

export function drawLabels(canvas: HTMLCanvasElement, labels: Label[]): void {
  const pen = canvas.getContext("2d");
  if (!pen) return;
  const { clientWidth: width, clientHeight: height } = canvas;
  const { color, outlineColor, caretColor, fontFamily } = getComputedStyle(canvas);
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { textBaseline: "middle", lineJoin: "round" });
  for (const { x, y, radius } of labels.filter((label) => label.ringed)) {
    Object.assign(pen, { strokeStyle: color, lineWidth: 1.5 });
    pen.arc(x, y, radius + 2.5, 0, 2 * Math.PI);
    pen.stroke();
  }
  Object.assign(pen, { strokeStyle: outlineColor, lineWidth: 3.5 });

  const taken: Box[] = labels
    .slice(0, MAX_LABELS)
    .filter(({ radius }) => radius > SPECK)
    .map(({ x, y, radius }) => [x - radius, y - radius, x + radius, y + radius]);
  const isFree = ([left, top, right, bottom]: Box) =>
    left > 0 &&
    top > 0 &&
    right < width &&
    bottom < height &&
    taken.every((box) => right <= box[0] || left >= box[2] || bottom <= box[1] || top >= box[3]);

  for (const label of labels.slice(0, MAX_LABELS)) {
    const text = shortened(label.text);
    pen.font = `${label.strong ? "600 12px" : "450 11px"} ${fontFamily}`;
    const places = placesAround(label, pen.measureText(text).width, label.x < width / 2);
    const box = places.find(isFree) ?? (label.strong ? places[0] : undefined);
    if (!box) continue;
    taken.push(box);
    pen.fillStyle = label.strong ? color : caretColor;
    pen.strokeText(text, box[0], box[1] + HALF_HEIGHT);
    pen.fillText(text, box[0], box[1] + HALF_HEIGHT);
  }
}

function shortened(text: string): string {
  const [, name = "", count = ""] = /^(.*?)( ×\d+)?$/s.exec(text) ?? [];
  return name.length > MAX_CHARACTERS ? `${name.slice(0, MAX_CHARACTERS - 1)}…${count}` : text;
}

function placesAround({ x, y, radius }: Label, width: number, leftFirst: boolean): Box[] {
  const gap = radius + 5;
  const at = (left: number, middle: number): Box => [
    left,
    middle - HALF_HEIGHT,
    left + width,
    middle + HALF_HEIGHT,
  ];
  const beside = [at(x + gap, y), at(x - gap - width, y)];
  const offset = radius + HALF_HEIGHT + 1;
  return [
    ...(leftFirst ? beside.reverse() : beside),
    at(x - width / 2, y + offset),
    at(x - width / 2, y - offset),
  ];
}
