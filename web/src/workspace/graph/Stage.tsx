import { Box, Maximize, ZoomIn, ZoomOut } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isDark } from "../../shell/theme";
import { Empty, IconButton } from "../../ui";
import type { Drawing } from "./model";
import { type Emphasis, Scene } from "./scene";

type Props = Emphasis & { drawing: Drawing; onSelect: (id: string | undefined) => void };

const DRAG_PIXELS = 5;

export default function Stage({ drawing, lit, selected, onSelect }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const pressedAt = useRef({ x: 0, y: 0 });
  const [scene, setScene] = useState<Scene | null>();
  useEffect(() => {
    const probe = document.createElement("canvas").getContext("webgl2");
    probe?.getExtension("WEBGL_lose_context")?.loseContext();
    const opened = probe && element.current && new Scene(element.current);
    setScene(opened);
    return () => opened?.close();
  }, []);
  useEffect(() => scene?.show(drawing), [scene, drawing]);
  useEffect(
    () => scene?.emphasise({ lit, selected }),
    [scene, drawing, lit, selected, isDark.value],
  );

  if (scene === null) {
    return (
      <Empty icon={Box} title="This browser cannot draw in 3D">
        WebGL is switched off or missing. Press List to see the same records.
      </Empty>
    );
  }
  const hover = (event: PointerEvent) => {
    const dot = event.buttons ? undefined : scene?.at(event.offsetX, event.offsetY);
    element.current?.toggleAttribute("data-pointing", !!dot);
    scene?.hover(dot?.id);
  };
  const release = ({ offsetX, offsetY }: PointerEvent) => {
    const moved = Math.hypot(offsetX - pressedAt.current.x, offsetY - pressedAt.current.y);
    if (moved < DRAG_PIXELS) onSelect(scene?.at(offsetX, offsetY)?.id);
  };
  return (
    <>
      <div
        ref={element}
        class="graph-scene"
        data-selected={scene?.quarterOf(selected)}
        role="img"
        aria-label="The records as a 3D graph. The list holds the same records."
        onPointerDown={({ offsetX: x, offsetY: y }) => Object.assign(pressedAt.current, { x, y })}
        onPointerMove={hover}
        onPointerLeave={() => scene?.hover(undefined)}
        onPointerUp={release}
      />
      <div class="graph-zoom">
        <IconButton icon={ZoomIn} label="Zoom in" onClick={() => scene?.zoom(1.35)} />
        <IconButton icon={ZoomOut} label="Zoom out" onClick={() => scene?.zoom(1 / 1.35)} />
        <IconButton icon={Maximize} label="Fit the graph" onClick={() => scene?.fit()} />
      </div>
    </>
  );
}
