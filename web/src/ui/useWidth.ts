import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** A ref, and the last width at which its element was shown. */
export function useWidth<Element extends HTMLElement>() {
  const element = useRef<Element>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() =>
      setWidth((before) => element.current?.offsetWidth || before),
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, width] as const;
}
