import { Graph, layout } from "@dagrejs/dagre";
import { spelled } from "../text.tsx";
import type { GraphData } from "./graph_of.ts";

/** As in values.css. */
const LINE_HEIGHT = 17;
const PADDING = { x: 20, y: 10 };
const WIDEST = 60;

interface Point {
  x: number;
  y: number;
}

function characterWidth(): number {
  const context = document.createElement("canvas").getContext("2d");
  if (!context) return 8;
  context.font = `12px ${getComputedStyle(document.body).getPropertyValue("--mono")}`;
  return context.measureText("0").width;
}

/** A line through the first and last point that rounds off those between. */
function curve(points: Point[]): string {
  const at = ({ x, y }: Point) => `${x} ${y}`;
  const bends = points.slice(1, -1).map((point, index, { length }) => {
    const next = points[index + 2];
    const half = { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${at(point)} ${at(index === length - 1 ? next : half)}`;
  });
  return `M${at(points[0])}${bends.join("")}L${at(points[points.length - 1])}`;
}

export function layOut({ kind, nodes, edges }: GraphData) {
  const unit = characterWidth();
  const graph = new Graph().setGraph({
    ...{ marginx: 16, marginy: 16 },
    ...kind === "calls"
      ? { rankdir: "LR", nodesep: 8, edgesep: 6, ranksep: 64 }
      : { rankdir: "TB", nodesep: 24, ranksep: 36 },
  });
  for (const { address, title, lines } of nodes) {
    const longest = lines.reduce((a, b) => Math.max(a, spelled(b).length), spelled(title).length);
    const width = Math.ceil(Math.min(longest, WIDEST) * unit) + PADDING.x;
    graph.setNode(address, { width, height: (lines.length + 1) * LINE_HEIGHT + PADDING.y });
  }
  const inside = edges.filter(({ from, to }) => graph.hasNode(from) && graph.hasNode(to));
  for (const { from, to } of inside) graph.setEdge(from, to, {});
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  return {
    ...{ width, height },
    nodes: nodes.map((node) => {
      const { x, y, width, height } = graph.node(node.address);
      return { ...node, box: { left: x - width / 2, top: y - height / 2, width, height } };
    }),
    edges: inside.map((edge) => ({ ...edge, path: curve(graph.edge(edge.from, edge.to).points) })),
  };
}
