/** Forces that make a chart readable: each type of record in its own sector, in a shallow space. */

import type { NodeObject } from "3d-force-graph";
import type { Dot } from "./model";

export type Body = Dot & NodeObject;

/** Bearings from the patient, in turns. Results, procedures and providers follow their visits. */
const SECTORS: Record<string, number> = {
  visit: 0,
  condition: 0.36,
  medication: 0.47,
  allergy: 0.56,
  family_history: 0.62,
  immunization: 0.7,
};

export function arrange(bodies: Body[]): (alpha: number) => void {
  const isOneChart = bodies.filter(({ node }) => node.type === "patient").length === 1;
  const reach = 18 * Math.sqrt(bodies.length);
  return (alpha) => {
    for (const body of bodies) {
      const { x = 0, y = 0, z = 0, vx = 0, vy = 0, vz = 0 } = body;
      const sector = isOneChart ? SECTORS[body.node.type] : undefined;
      const bearing = 2 * Math.PI * (sector ?? 0);
      // What has no sector is drawn gently to the middle, or unjoined records would drift away.
      const [distance, pull] = sector === undefined ? [0, 0.035] : [reach, 0.09];
      body.vx = vx + (distance * Math.cos(bearing) - x) * pull * alpha;
      body.vy = vy + (distance * Math.sin(bearing) - y) * pull * alpha;
      body.vz = vz - z * 0.25 * alpha;
    }
  };
}
