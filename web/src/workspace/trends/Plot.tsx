import { useMemo, useState } from "preact/hooks";
import { formatDate, useWidth } from "../../ui";
import { Flag } from "../Flag";
import { openItem } from "../place";
import { bandOf, lineOf, type Mark, plot, type Trend, ticksOf } from "./scales";

const HEIGHT = 240;
const INSET = 16;
const DATE_WIDTH = 86;
const MAX_DOTS = 120;

export function Plot({ trend }: { trend: Trend }) {
  const [holder, width] = useWidth<HTMLDivElement>();
  const [pointed, setPointed] = useState<Mark>();
  const box = { left: 48, right: Math.max(width, 200) - 4, top: 8, bottom: HEIGHT - 26 };
  const { lines, range, y } = useMemo(
    () => plot(trend, { ...box, left: box.left + INSET, right: box.right - INSET }),
    [trend, width],
  );
  const marks = lines.flatMap((line) => line.marks);
  const nearest = ({ offsetX, offsetY }: PointerEvent) => {
    const distance = (mark: Mark) => Math.hypot(mark.x - offsetX, (mark.y - offsetY) / 4);
    return marks.reduce((best, mark) => (distance(mark) < distance(best) ? mark : best));
  };
  const shown = (pointed ?? marks.at(-1))?.point;
  return (
    <div ref={holder} class="plot">
      <p class="row">
        <strong class="plot-value">{shown?.value}</strong>
        {trend.unit}
        {shown && <Flag {...shown} />}
        <span class="muted grow">{formatDate(shown?.date)}</span>
        <span class="muted small row">
          {shown?.reference_range && <i class="band-key" />}
          {shown?.reference_range ? `Range ${shown.reference_range}` : "No range recorded"}
        </span>
      </p>
      <svg
        width="100%"
        height={HEIGHT}
        role="img"
        aria-label={`${trend.name} over time. The table below has the values.`}
        onPointerMove={(event) => setPointed(nearest(event))}
        onPointerLeave={() => setPointed(undefined)}
        onPointerUp={(event) => event.pointerType === "mouse" && openItem(nearest(event).point)}
      >
        {lines.map(({ name, marks }) => (
          <path key={name} class="band" d={bandOf(marks, box)} />
        ))}
        {ticksOf(range).map((tick) => (
          <g key={tick} transform={`translate(0 ${y(tick)})`}>
            <line x1={box.left} x2={box.right} />
            <text x={box.left - 8} dy="0.35em" text-anchor="end">
              {tick}
            </text>
          </g>
        ))}
        {spacedOut(lines[0]?.marks ?? [], box.right).map(({ x, point }) => (
          <text key={x} x={x} y={HEIGHT - 6} text-anchor="middle">
            {formatDate(point.date)}
          </text>
        ))}
        {lines.map(({ name, marks }) => (
          <path key={name} class="line" d={lineOf(marks)} />
        ))}
        {marks
          .filter((mark) => marks.length <= MAX_DOTS || mark.point.abnormal || mark === pointed)
          .map((mark, index) => (
            <circle
              key={index}
              class={mark.point.abnormal ? "abnormal" : ""}
              cx={mark.x}
              cy={mark.y}
              r={mark === pointed ? 6 : 4}
            />
          ))}
      </svg>
    </div>
  );
}

/** The marks whose dates fit under the plot, chosen from the newest back. */
function spacedOut(marks: Mark[], right: number): Mark[] {
  const kept: Mark[] = [];
  for (const mark of marks.toReversed()) {
    const x = Math.min(mark.x, right - DATE_WIDTH / 2 + 8);
    if (x <= (kept.at(-1)?.x ?? Infinity) - DATE_WIDTH) kept.push({ ...mark, x });
  }
  return kept;
}

export function Sparkline({ trend }: { trend: Trend }) {
  const { lines } = plot(trend, { left: 3, right: 53, top: 2, bottom: 22 });
  return (
    <svg class="plot sparkline" width="56" height="24" aria-hidden="true">
      {lines.map(({ name, marks }) => {
        const last = marks.length > 1 && marks.at(-1);
        return (
          <g key={name}>
            <path class="line" d={lineOf(marks)} />
            {last && (
              <circle class={last.point.abnormal ? "abnormal" : ""} cx={last.x} cy={last.y} r="3" />
            )}
          </g>
        );
      })}
    </svg>
  );
}
