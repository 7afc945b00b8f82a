/** Opens a PDF, and draws a page with its selectable text. */

// The legacy build also runs in browsers that are a year or two old, as a hospital's often are.
import {
  GlobalWorkerOptions,
  getDocument,
  type PDFDocumentProxy,
  PDFWorker,
  TextLayer,
} from "pdfjs-dist/legacy/build/pdf.mjs";
import workerUrl from "pdfjs-dist/legacy/build/pdf.worker.min.mjs?url";
import { api, call } from "../../api/client";
import { findPassage } from "./passage";

declare const PDF_ASSETS: string;
export type Pdf = { pages: PDFDocumentProxy; file: File };

const ASSETS = new URL(PDF_ASSETS, document.baseURI).href;
const MAX_CANVAS_PIXELS = 4096 ** 2;

GlobalWorkerOptions.workerSrc = workerUrl;
const worker = new PDFWorker();

/** It stays open until `signal` aborts. */
export async function openPdf(filename: string, signal: AbortSignal): Promise<Pdf> {
  const params = { path: { filename } };
  const request = api.GET("/api/pdf/{filename}", { params, parseAs: "blob", signal });
  const body = await call(request);
  const disposition = (await request).response.headers.get("Content-Disposition") ?? "";
  const name = /filename="(.+)"/.exec(disposition)?.[1] ?? filename;
  const data = await body.arrayBuffer();
  signal.throwIfAborted();
  const task = getDocument({
    data,
    worker,
    cMapUrl: `${ASSETS}/cmaps/`,
    iccUrl: `${ASSETS}/iccs/`,
    standardFontDataUrl: `${ASSETS}/standard_fonts/`,
    wasmUrl: `${ASSETS}/wasm/`,
  });
  signal.addEventListener("abort", () => task.destroy());
  return { pages: await task.promise, file: new File([body], name, { type: body.type }) };
}

export async function drawPage(pdf: Pdf, number: number, width: number, quote: string) {
  const page = await pdf.pages.getPage(number);
  const viewport = page.getViewport({ scale: width / page.getViewport({ scale: 1 }).width });
  const density = Math.min(
    Math.max(devicePixelRatio, 1.5),
    Math.sqrt(MAX_CANVAS_PIXELS / (viewport.width * viewport.height)),
  );
  const canvas = document.createElement("canvas");
  canvas.width = viewport.width * density;
  canvas.height = viewport.height * density;
  const text = document.createElement("div");
  text.className = "pdf-text";
  const sheet = document.createElement("div");
  sheet.className = "pdf-sheet";
  sheet.style.width = `${viewport.width}px`;
  sheet.style.setProperty("--total-scale-factor", String(viewport.scale * viewport.userUnit));
  sheet.append(canvas, text);

  const layer = new TextLayer({
    textContentSource: page.streamTextContent(),
    container: text,
    viewport,
  });
  const transform = [density, 0, 0, density, 0, 0];
  await Promise.all([page.render({ canvas, viewport, transform }).promise, layer.render()]);
  return { sheet, found: highlight(text, quote) };
}

function highlight(layer: HTMLElement, quote: string): boolean {
  let page = "";
  const runs = [...layer.children].map((element) => {
    const start = page.length;
    page += element.tagName === "BR" ? "\n" : element.textContent;
    return { element, start, end: page.length };
  });
  const passage = findPassage(page, quote);
  if (!passage) return false;
  for (const { element, start, end } of runs) {
    if (!element.firstChild || end <= passage.start || start >= passage.end) continue;
    const range = new Range();
    range.setStart(element.firstChild, Math.max(passage.start, start) - start);
    range.setEnd(element.firstChild, Math.min(passage.end, end) - start);
    range.surroundContents(document.createElement("mark"));
  }
  return true;
}
