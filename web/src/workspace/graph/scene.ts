/** The 3D view. It draws a frame only while something moves. */

import ForceGraph3D, { type ForceGraph3DInstance } from "3d-force-graph";

import type { OrbitControls } from "three/examples/jsm/controls/OrbitControls.js";
import { drawLabels } from "./labels";
import { type Body, bodiesOf, linkStrength, towardsHome, viewOf } from "./layout";
import type { Dot, Drawing } from "./model";

type Link = { source: string | Body; target: string | Body };
export type Emphasis = { lit: Set<string>; selected?: string };

const RADIUS_PER_SIZE = 0.75;
const FIELD_OF_VIEW = 32;
/** The library applies a change a moment after it is made. */
const SETTLING_FRAMES = 4;
const PICK_PIXELS = 14;
const LABEL_ORDER = ["patient", "condition", "medication", "allergy", "visit", "abnormal"];

const idOf = (end: string | Body) => (typeof end === "string" ? end : end.id);
const isCalm = () => matchMedia("(prefers-reduced-motion)").matches;

export class Scene {
  readonly #graph: ForceGraph3DInstance<Body, Link>;
  readonly #labels = document.createElement("canvas");
  readonly #resizes: ResizeObserver;
  #emphasis: Emphasis = { lit: new Set() };
  #hovered?: string;
  #isClinic = false;
  #frame = 0;
  #framesOwed = 0;
  /** Until the reader moves the camera, it keeps the whole graph in view. */
  #fitted = true;

  constructor(element: HTMLElement) {
    this.#labels.className = "graph-labels";
    const labeller = { domElement: this.#labels, setSize() {}, render: () => this.#label() };
    const options = { controlType: "orbit" as const, extraRenderers: [labeller] };
    this.#graph = (
      new ForceGraph3D(element, options) as unknown as ForceGraph3DInstance<Body, Link>
    )
      .pauseAnimation()
      .backgroundColor("rgba(0,0,0,0)")
      .showNavInfo(false)
      .enablePointerInteraction(false)
      .enableNodeDrag(false)
      .nodeRelSize(RADIUS_PER_SIZE)
      .nodeVal(({ node }) => node.size ** 3)
      .nodeOpacity(1)
      .linkOpacity(1)
      .linkDirectionalParticleWidth(3.5)
      .linkDirectionalParticleSpeed(0.03)
      .d3Force("center", null)
      .cooldownTicks(0)
      .onEngineStop(() => this.#fitted && this.fit());
    Object.assign(this.#graph.camera(), { fov: FIELD_OF_VIEW });
    this.#graph.d3Force("charge")?.strength(-110);

    this.#controls.addEventListener("change", () => this.wake());
    this.#controls.addEventListener("start", () => {
      this.#fitted = false;
    });
    this.#resizes = new ResizeObserver(() => {
      if (!element.clientWidth) return;
      this.#graph.width(element.clientWidth).height(element.clientHeight);
      if (this.#fitted) this.fit();
      this.wake(SETTLING_FRAMES);
    });
    this.#resizes.observe(element);
  }

  get #controls() {
    return this.#graph.controls() as OrbitControls;
  }

  /** The camera's focal length, in pixels. */
  get #focus() {
    return this.#graph.height() / 2 / Math.tan((FIELD_OF_VIEW * Math.PI) / 360);
  }

  show(drawing: Drawing): void {
    const nodes = bodiesOf(drawing);
    this.#fitted = true;
    this.#isClinic = drawing.isClinic;
    this.#graph.d3Force("link")?.distance(70).strength(linkStrength(drawing));
    this.#graph
      .nodeResolution(nodes.length > 400 ? 8 : 20)
      .warmupTicks(Math.max(4, Math.min(150, 40_000 / nodes.length)))
      .d3Force("home", towardsHome(nodes))
      .graphData({ nodes, links: drawing.links.map((link) => ({ ...link })) });
    this.wake(SETTLING_FRAMES);
  }

  emphasise(emphasis: Emphasis): void {
    const { lit, selected } = emphasis;
    const isLit = (link: Link, among = lit) =>
      among.has(idOf(link.source)) && among.has(idOf(link.target));
    const stands = (link: Link) =>
      isLit(link) || idOf(link.source) === selected || idOf(link.target) === selected;
    const { links } = this.#graph.graphData();
    // Thousands of lines would add up to a wall.
    const faintness = Math.min(lit.size ? 0.2 : 0.4, 200 / links.length).toFixed(2);
    const before = this.#emphasis.lit;
    this.#emphasis = emphasis;
    this.#graph
      .nodeColor(({ id, node }) =>
        !lit.size || lit.has(id) || id === selected ? node.color : `${node.color}38`,
      )
      .linkColor((link) => (stands(link) ? "#2aa5b3d0" : `rgba(135,150,165,${faintness})`))
      .linkDirectionalParticleColor(() => "#2aa5b3")
      .linkWidth((link) => (stands(link) ? 0.9 : 0));
    const newly = links.filter((one) => isLit(one) && !isLit(one, before));
    const pulses = isCalm() ? [] : newly.slice(0, 100);
    for (const link of pulses) this.#graph.emitParticle(link);
    this.wake(SETTLING_FRAMES);
  }

  /** The sphere nearest to a point of the view, if it is near enough to be meant. */
  at(x: number, y: number): Dot | undefined {
    let [nearest, least] = [undefined as Dot | undefined, PICK_PIXELS];
    for (const spot of this.#spots()) {
      const distance = Math.hypot(spot.x - x, spot.y - y) - spot.radius;
      if (distance < least) [nearest, least] = [spot.body, distance];
    }
    return nearest;
  }

  quarterOf(id: string | undefined): string {
    const spot = this.#spots().find(({ body }) => body.id === id);
    if (!spot) return "";
    const side = spot.x > this.#graph.width() / 2 ? "right" : "left";
    return `${spot.y > this.#graph.height() / 2 ? "lower" : "upper"} ${side}`;
  }

  hover(id: string | undefined): void {
    if (id === this.#hovered) return;
    this.#hovered = id;
    this.#label();
  }

  /** The library's own fit reads the spheres, which trail the layout by a frame. */
  fit(): void {
    this.#fitted = true;
    const { position, target } = viewOf(
      this.#graph.graphData().nodes,
      this.#graph.width(),
      this.#graph.height(),
      this.#focus,
    );
    this.#graph.cameraPosition(position, target);
    this.wake();
  }

  zoom(factor: number): void {
    this.#fitted = false;
    const { target } = this.#controls;
    this.#graph.camera().position.sub(target).divideScalar(factor).add(target);
    this.wake();
  }

  wake(frames = 1): void {
    this.#framesOwed = Math.max(this.#framesOwed, frames);
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#framesOwed -= 1;
      this.#graph.resumeAnimation().pauseAnimation();
      if (this.#framesOwed > 0 || this.#isPulsing()) this.wake();
    });
  }

  close(): void {
    this.#resizes.disconnect();
    cancelAnimationFrame(this.#frame);
    this.#frame = -1;
    this.#graph._destructor();
    this.#graph.renderer().forceContextLoss();
  }

  #isPulsing(): boolean {
    type Pulsing = { __singleHopPhotonsObj?: { children: unknown[] } };
    const links = this.#graph.graphData().links as Pulsing[];
    return links.some((link) => link.__singleHopPhotonsObj?.children.length);
  }

  #spots() {
    const [camera, focus] = [this.#graph.camera(), this.#focus];
    return this.#graph.graphData().nodes.flatMap((body) => {
      const { x = 0, y = 0, z = 0 } = body;
      const depth = -camera.position.clone().set(x, y, z).applyMatrix4(camera.matrixWorldInverse).z;
      const radius = (body.node.size * RADIUS_PER_SIZE * focus) / depth;
      return depth > 0 ? [{ body, ...this.#graph.graph2ScreenCoords(x, y, z), radius }] : [];
    });
  }

  #label(): void {
    if (!this.#graph) return;
    const { lit, selected } = this.#emphasis;
    const [width, height] = [this.#graph.width(), this.#graph.height()];
    const labels = this.#spots().flatMap(({ body, ...spot }) => {
      const isPointed = [selected, this.#hovered].includes(body.id) || body.fx === 0;
      // From afar, one patient's diagnosis would seem to belong to the name beside it.
      const isNamed = lit.size
        ? lit.has(body.id)
        : !this.#isClinic || body.node.type === "patient" || spot.radius > 7;
      const inView = spot.x > 0 && spot.x < width && spot.y > 0 && spot.y < height;
      if (!inView || !(isNamed || isPointed)) return [];
      const order = LABEL_ORDER.indexOf(body.node.abnormal ? "abnormal" : body.node.type);
      const rank = isPointed ? -1 : order < 0 ? LABEL_ORDER.length : order;
      return [{ ...spot, text: body.label, strong: isPointed, ringed: body.id === selected, rank }];
    });
    drawLabels(
      this.#labels,
      labels.sort((a, b) => a.rank - b.rank),
    );
  }
}
