import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count } from "../format.ts";
import { Text } from "../text.tsx";
import { layOut } from "./graph_layout.ts";
import type { GraphData } from "./graph_of.ts";
import { highlight, Tokens } from "./highlight.tsx";
import { Link, placeOf, walkLinks } from "./links.tsx";

/** Beyond these the layout would hold up the page for many seconds, and nobody could read it. */
const MOST = { nodes: 400, edges: 800 };
const SMALLEST_AT_FIRST = 0.7;
const STEP = 1.25;

export function isDrawable({ nodes, edges }: GraphData): boolean {
  return nodes.length <= MOST.nodes && edges.length <= MOST.edges;
}

export function describeGraph({ kind, nodes, edges }: GraphData): string {
  const node = kind === "calls" ? "function" : "block";
  return `${count(nodes.length, node)}, ${count(edges.length, "edge")}`;
}

export function GraphView({ graph, mark }: { graph: GraphData; mark?: string }) {
  const { width, height, nodes, edges } = useMemo(() => layOut(graph), [graph]);
  const [id, box] = [useId(), useRef<HTMLDivElement>(null)];
  const [zoom, setZoom] = useState(1);
  const fitting = () => Math.min((box.current?.clientWidth || width) / width, 1);
  const zoomBy = (factor: number) => setZoom(Math.min(Math.max(zoom * factor, 0.05), 2));
  useLayoutEffect(() => {
    const scale = Math.max(fitting(), SMALLEST_AT_FIRST);
    setZoom(scale);
    const { box: first } = nodes.find(({ address }) => address === mark) ?? nodes[0];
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
          class={address === mark ? "node marked" : "node"}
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
        onPointerMove={({ buttons, movementX, movementY, currentTarget }) => {
          if (buttons === 1) currentTarget.scrollBy(-movementX, -movementY);
        }}
      >
        <div class="canvas" style={{ width: `${width}px`, height: `${height}px`, zoom }}>
          {drawing}
        </div>
      </div>
      <footer>
        <span>{describeGraph(graph)}</span>
        <button type="button" aria-label="Zoom out" onClick={() => zoomBy(1 / STEP)}>−</button>
        <button type="button" aria-label="Zoom in" onClick={() => zoomBy(STEP)}>+</button>
        <button type="button" onClick={() => setZoom(fitting())}>Fit</button>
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
