import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count } from "../format.ts";
import { Text } from "../text.tsx";
import { layOut } from "./graph_layout.ts";
import type { GraphData } from "./graph_of.ts";
import { partOf } from "./graph_part.ts";
import { highlight, Tokens } from "./highlight.tsx";
import { Link, placeOf, walkLinks } from "./links.tsx";

const SMALLEST_AT_FIRST = 0.7;
const STEP = 1.25;

function describeGraph({ kind, nodes, edges }: GraphData): string {
  const node = kind === "calls" ? "function" : "block";
  return `${count(nodes.length, node)}, ${count(edges.length, "edge")}`;
}

export function GraphView({ graph, mark }: { graph: GraphData; mark?: string }) {
  const centre = graph.nodes.find(({ address }) => address === mark) ??
    graph.nodes.find(({ title }) => title === "main") ?? graph.nodes[0];
  const part = useMemo(() => partOf(graph, centre.address), [graph, centre]);
  const { width, height, nodes, edges } = useMemo(() => layOut(part), [part]);
  const [id, box] = [useId(), useRef<HTMLDivElement>(null)];
  const [zoom, setZoom] = useState(1);
  /** The node under the pointer or the keyboard, whose edges stand out. */
  const [lit, light] = useState<string>();
  const fitting = () => Math.min((box.current?.clientWidth || width) / width, 1);
  /** The point of the drawing that a zoom keeps in the middle. */
  const middle = useRef<{ x: number; y: number }>(null);
  const zoomBy = (factor: number) => {
    if (!box.current) return;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = box.current;
    middle.current = {
      x: Math.min(scrollLeft + clientWidth / 2, scrollLeft + width * zoom / 2) / zoom,
      y: (scrollTop + clientHeight / 2) / zoom,
    };
    setZoom(Math.min(Math.max(zoom * factor, 0.05), 2));
  };
  useLayoutEffect(() => {
    if (!box.current || !middle.current) return;
    const [{ x, y }, { clientWidth, clientHeight }] = [middle.current, box.current];
    box.current.scrollTo(x * zoom - clientWidth / 2, y * zoom - clientHeight / 2);
    middle.current = null;
  }, [zoom]);
  useLayoutEffect(() => {
    const scale = Math.max(fitting(), SMALLEST_AT_FIRST);
    setZoom(scale);
    const { box: first } = nodes.find(({ address }) => address === centre.address) ?? nodes[0];
    requestAnimationFrame(() => {
      const { clientWidth = 0, clientHeight = 0 } = box.current ?? {};
      const left = (first.left + first.width / 2) * scale - clientWidth / 2;
      box.current?.scrollTo(left, first.top * scale - clientHeight / 3);
    });
  }, [nodes]);

  const drawing = useMemo(() => (
    <>
      <svg width={width} height={height} aria-hidden="true">
        {["plain", "fall", "jump"].map((kind) => (
          <marker
            key={kind}
            id={id + kind}
            class={kind}
            orient="auto"
            refX="6"
            refY="3"
            markerWidth="6"
            markerHeight="6"
          >
            <path d="M0 0L6 3L0 6z" />
          </marker>
        ))}
        {edges.map(({ kind, path }, index) => (
          <path key={index} class={`edge ${kind}`} d={path} marker-end={`url(#${id}${kind})`} />
        ))}
      </svg>
      {nodes.map(({ address, title, lines, box }) => (
        <div
          key={address}
          onPointerEnter={() => light(address)}
          onFocusIn={() => light(address)}
          class={["node", address === mark && "marked", part.rim.has(address) && "rim"].filter(
            Boolean,
          ).join(" ")}
          style={Object.entries(box).map(([side, size]) => `${side}:${size}px`).join(";")}
        >
          <div>
            <Title {...{ address, title }} />
          </div>
          {highlight(lines, "assembly").map((line, key) => (
            <div key={key}>
              <Tokens of={line} />
            </div>
          ))}
        </div>
      ))}
    </>
  ), [nodes, mark]);

  return (
    <div class="frame graph">
      <div
        ref={box}
        class="scroller"
        tabIndex={0}
        role="group"
        aria-label={`Graph of ${describeGraph(graph)}`}
        onKeyDown={(event) => {
          const factor = { "+": STEP, "=": STEP, "-": 1 / STEP, "0": fitting() / zoom }[event.key];
          if (factor && !event.ctrlKey && !event.metaKey) zoomBy(factor);
          walkLinks(event);
        }}
        onWheel={(event) => {
          if (!event.ctrlKey) return;
          event.preventDefault();
          zoomBy(STEP ** -Math.max(-1, Math.min(event.deltaY / 50, 1)));
        }}
        onPointerMove={({ buttons, movementX, movementY, currentTarget }) => {
          if (buttons === 1) currentTarget.scrollBy(-movementX, -movementY);
        }}
      >
        <div class="canvas" style={{ width: `${width}px`, height: `${height}px`, zoom }}>
          <svg width={width} height={height} class="lit" aria-hidden="true">
            {edges.filter(({ from, to }) => from === lit || to === lit)
              .map(({ kind, path }, index) => <path key={index} class={`edge ${kind}`} d={path} />)}
          </svg>
          {drawing}
        </div>
      </div>
      <footer>
        <span>
          {describeGraph(graph)}
          {nodes.length < graph.nodes.length && (
            <span class="warn">
              ; only the {nodes.length} nearest to <Text of={centre.title} oneLine />{" "}
              are drawn. Follow a dashed one for more
            </span>
          )}
        </span>
        <button type="button" aria-label="Zoom out" onClick={() => zoomBy(1 / STEP)}>−</button>
        <button type="button" aria-label="Zoom in" onClick={() => zoomBy(STEP)}>+</button>
        <button type="button" onClick={() => zoomBy(fitting() / zoom)}>Fit</button>
      </footer>
    </div>
  );
}

function Title({ address, title }: { address: string; title: string }) {
  return (
    <Link at={placeOf(address)}>
      <Text of={title} oneLine />
    </Link>
  );
}
