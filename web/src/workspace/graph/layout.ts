/** Where each record tends: around the patient by type and date, and one layer deeper each step. */

import type { NodeObject } from "3d-force-graph";
import type { Dot, Drawing } from "./model";

export type Body = Dot & NodeObject & { home: { x: number; y: number; pull: number } };

const CLOCKWISE = ["allergy", "medication", "condition", "visit"];
const LAYER = 45;
const SPACING = 21;
const WIDENING = 1.15;
const MOST_PIXELS_A_UNIT = 1.8;

export function bodiesOf({ dots, links, isClinic }: Drawing): Body[] {
  const bodies = dots.map((dot): Body => ({ ...dot, home: { x: 0, y: 0, pull: 0.06 } }));
  if (isClinic) return bodies.map((body) => ({ ...body, fz: depthOf(body) }));

  const visits = new Set(dots.filter(({ node }) => node.type === "visit").map(({ id }) => id));
  const visitOf = new Map(
    links.filter((link) => visits.has(link.source)).map((link) => [link.target, link.source]),
  );
  const atVisit = Map.groupBy(bodies, ({ id }) => visitOf.get(id));
  const ring = (atVisit.get(undefined) ?? [])
    .filter(({ node }) => node.type !== "patient")
    .sort((a, b) => turnOf(a) - turnOf(b) || a.node.type.localeCompare(b.node.type));
  const shareOf = ({ id }: Body) => 1 + 0.6 * (atVisit.get(id)?.length ?? 0);
  const whole = ring.reduce((sum, body) => sum + shareOf(body), 0);
  const reach = SPACING * Math.sqrt(bodies.length);

  // Bearings are in turns, clockwise from the right. The ring begins at the lower left.
  let bearing = 0.36;
  for (const [index, body] of ring.entries()) {
    const [share, parts] = [shareOf(body) / whole, atVisit.get(body.id) ?? []];
    place(body, bearing + share / 2, reach * (parts.length ? 0.7 : 0.75 + 0.35 * (index % 2)));
    for (const [at, part] of parts.entries()) {
      place(part, bearing + (share * (at + 0.5)) / parts.length, reach * (1.1 + 0.2 * (at % 3)));
    }
    bearing += share;
  }
  const pinned = (body: Body) => (body.node.type === "patient" ? { fx: 0, fy: 0 } : {});
  return bodies.map((body) => ({ ...body, ...pinned(body), fz: depthOf(body) }));
}

/** In the clinic a chart holds together, and the staff whom charts share do not pull it apart. */
export function linkStrength({ isClinic }: Drawing) {
  return ({ target }: { target: Body }) =>
    target.node.type === "provider" ? 0.01 : isClinic ? 1 : 0.12;
}

/** A force for the simulation. */
export function towardsHome(bodies: Body[]): (alpha: number) => void {
  return (alpha) => {
    for (const body of bodies) {
      const { x = 0, y = 0, vx = 0, vy = 0, home } = body;
      body.vx = vx + (home.x - x) * home.pull * alpha;
      body.vy = vy + (home.y - y) * home.pull * alpha;
    }
  };
}

/** Where a camera must be to see every body from the front, with room for labels. */
export function viewOf(bodies: Body[], width: number, height: number, focus: number) {
  const middle = (axis: "x" | "y") => {
    const values = bodies.map((body) => body[axis] ?? 0);
    return (Math.min(0, ...values) + Math.max(0, ...values)) / 2;
  };
  const target = { x: middle("x"), y: middle("y"), z: 0 };
  const distances = bodies.map(({ x = 0, y = 0, z = 0 }) => {
    const across = Math.abs(x - target.x) / (width * 0.39);
    const up = Math.abs(y - target.y) / (height * 0.45);
    return z + focus * Math.max(across, up);
  });
  return { target, position: { ...target, z: Math.max(focus / MOST_PIXELS_A_UNIT, ...distances) } };
}

function place(body: Body, bearing: number, distance: number): void {
  const angle = 2 * Math.PI * bearing;
  const spot = { x: WIDENING * distance * Math.cos(angle), y: -distance * Math.sin(angle) };
  Object.assign(body, spot, { z: 0, home: { ...spot, pull: 0.5 } });
}

function turnOf({ node }: Dot): number {
  return CLOCKWISE.indexOf(node.type);
}

function depthOf(dot: Dot): number {
  return dot.node.type === "patient" ? LAYER : turnOf(dot) < 0 ? -LAYER : 0;
}
