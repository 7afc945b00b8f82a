/** Places a trend's figures in a rectangle. */

import type { Schemas } from "../../api/client";

export type Trend = Schemas["Trend"];
export type Point = Schemas["TrendPoint"];
export type Box = { left: number; right: number; top: number; bottom: number };
export type Mark = { point: Point; x: number; y: number; high?: number; low?: number };

export function plot({ points }: Trend, { left, right, top, bottom }: Box) {
  const dated = points.filter((point) => point.figures.length && Date.parse(point.at));
  const figures = dated.flatMap((point) => point.figures.map((figure) => ({ point, ...figure })));
  const values = figures.flatMap(({ value, low, high }) => [value, low ?? value, high ?? value]);
  const [least, most] = extent(values);
  const margin = (most - least || Math.abs(most) || 1) * 0.12;
  const range = [least >= 0 ? Math.max(0, least - margin) : least - margin, most + margin] as const;
  const period = extent(dated.map(({ at }) => Date.parse(at)));
  const x = scale(period, [left, right]);
  const y = scale(range, [bottom, top]);
  const lines = [...Map.groupBy(figures, ({ line }) => line)].map(([name, ofLine]) => ({
    name,
    marks: ofLine.map(
      ({ point, value, low, high }): Mark => ({
        point,
        x: x(Date.parse(point.at)),
        y: y(value),
        high: high === null ? undefined : y(high),
        low: low === null ? undefined : y(low),
      }),
    ),
  }));
  return { lines, range, period, x, y };
}

/** Each result's own reference range, reaching halfway to its neighbours. */
export function bandOf(marks: Mark[], { left, right, top, bottom }: Box): string {
  const pieces = marks.map(({ x, high, low }, index) => {
    if (high === undefined && low === undefined) return "";
    const [before, after] = [marks[index - 1], marks[index + 1]];
    const [from, to] = [before ? (before.x + x) / 2 : left, after ? (after.x + x) / 2 : right];
    return `M${from},${high ?? top}H${to}V${low ?? bottom}H${from}Z`;
  });
  return pieces.join("");
}

export function lineOf(marks: Mark[]): string {
  return marks.map(({ x, y }, index) => `${index ? "L" : "M"}${x},${y}`).join("");
}

/** About five round numbers within a range. */
export function ticksOf([least, most]: readonly [number, number]): number[] {
  const power = 10 ** Math.floor(Math.log10((most - least) / 5));
  const step = power * ([1, 2, 5].find((factor) => (most - least) / (factor * power) <= 6) ?? 10);
  const first = Math.ceil(least / step);
  const length = Math.floor(most / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

function extent(values: number[]): readonly [number, number] {
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  return [least, values.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function scale([from, to]: readonly [number, number], [start, end]: [number, number]) {
  return (value: number) =>
    start + (to > from ? (value - from) / (to - from) : 0.5) * (end - start);
}
