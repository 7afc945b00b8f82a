import { cpSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";
import manifest from "./package.json" with { type: "json" };

const BUNDLE = process.env.WEB_BUNDLE ?? "../src/medgate/server/bundle";
const PDF_ASSETS = `assets/pdfjs-${manifest.dependencies["pdfjs-dist"]}`;

/** Scanned pages, and PDFs that embed no fonts, need files that pdf.js fetches by name. */
const pdfAssets: Plugin = {
  name: "pdf-assets",
  writeBundle({ dir }) {
    for (const folder of ["cmaps", "iccs", "standard_fonts", "wasm"]) {
      cpSync(`node_modules/pdfjs-dist/${folder}`, `${dir}/${PDF_ASSETS}/${folder}`, {
        recursive: true,
        filter: (path) => !/quickjs/i.test(path),
      });
    }
  },
};

/** The graph's libraries add <style> elements, which our policy refuses, and an unused renderer. */
const plainGraph: Plugin = {
  name: "plain-graph",
  transform: {
    filter: { id: /3d-force-graph|three-render-objects|float-tooltip/ },
    handler: (code) =>
      code
        .replace(/^styleInject\(\w+\);$/m, "")
        .replace("import { WebGPURenderer } from 'three/webgpu';", "const WebGPURenderer = null;"),
  },
};

export default defineConfig({
  // Relative, so that a proxy can serve MedGate under a path.
  base: "./",
  plugins: [pdfAssets, plainGraph],
  define: { PDF_ASSETS: JSON.stringify(PDF_ASSETS) },
  build: {
    outDir: BUNDLE,
    emptyOutDir: true,
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1500,
    reportCompressedSize: false,
    license: { fileName: "assets/licenses.md" },
  },
});
