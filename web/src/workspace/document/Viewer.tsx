import { ChevronLeft, ChevronRight, Download, X, ZoomIn, ZoomOut } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useLoad } from "../../api/hooks";
import { IconButton, Loaded, Notice, saveFile, useWidth } from "../../ui";
import { closeSource, type Source } from "../place";
import { drawPage, openPdf, type Pdf } from "./pdf";
import "./viewer.css";

const MARGINS = 44;
const WIDEST_FIT = 900;

export default function Viewer({ source }: { source: Source }) {
  const pdf = useLoad((signal) => openPdf(source.pdf, signal), [source.pdf]);
  const [turned, setTurned] = useState<{ source: Source; page: number }>();
  const [zoom, setZoom] = useState(1);
  const count = pdf.data?.pages.numPages;
  const page = Math.min(turned?.source === source ? turned.page : source.page, count ?? Infinity);
  const turn = (by: number) => setTurned({ source, page: page + by });
  return (
    <>
      <div class="toolbar viewer-tools">
        <h3 class="grow truncate">{source.title.replace(/, p\.\d+$/, "")}</h3>
        <IconButton
          icon={ChevronLeft}
          label="Previous page"
          disabled={!count || page <= 1}
          onClick={() => turn(-1)}
        />
        <span class="small numeric" role="status">
          {count && `Page ${page} of ${count}`}
        </span>
        <IconButton
          icon={ChevronRight}
          label="Next page"
          disabled={!count || page >= count}
          onClick={() => turn(1)}
        />
        <IconButton
          icon={ZoomOut}
          label="Zoom out"
          disabled={zoom <= 0.5}
          onClick={() => setZoom(zoom - 0.25)}
        />
        <IconButton
          icon={ZoomIn}
          label="Zoom in"
          disabled={zoom >= 3}
          onClick={() => setZoom(zoom + 0.25)}
        />
        <IconButton
          icon={Download}
          label="Download"
          disabled={!pdf.data}
          onClick={() => pdf.data && saveFile(pdf.data.file, pdf.data.file.name)}
        />
        <IconButton icon={X} label="Close the document" onClick={closeSource} />
      </div>
      <Loaded of={pdf} label="Opening the document…">
        {(opened) => (
          <Page
            pdf={opened}
            number={page}
            zoom={zoom}
            quote={page === source.page ? source.quote : ""}
          />
        )}
      </Loaded>
    </>
  );
}

function Page({
  pdf,
  number,
  zoom,
  quote,
}: {
  pdf: Pdf;
  number: number;
  zoom: number;
  quote: string;
}) {
  const [desk, room] = useWidth<HTMLElement>();
  const width = Math.min(room - MARGINS, WIDEST_FIT) * zoom;
  const drawn = useLoad(
    async () => (width > 0 ? drawPage(pdf, number, width, quote) : undefined),
    [pdf, number, width, quote],
  );
  return (
    <section ref={desk} class="pdf-desk" aria-label={`Page ${number}`} tabIndex={0}>
      {quote && drawn.data?.found === false && (
        <Notice>The passage could not be marked on this page. Look for: {quote}</Notice>
      )}
      <Loaded of={drawn}>{(page) => page && <Sheet sheet={page.sheet} />}</Loaded>
    </section>
  );
}

function Sheet({ sheet }: { sheet: HTMLElement }) {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    holder.current?.replaceChildren(sheet);
    sheet.querySelector("mark")?.scrollIntoView({ block: "center" });
  }, [sheet]);
  return <div ref={holder} />;
}
