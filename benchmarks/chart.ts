// The manual's chart: each task's tokens and time on both servers, on logarithmic axes.
import { formatValue } from "./format_report.ts";
import type { Outcome, TaskResult } from "./tasks/run_tasks.ts";

const LABELS = 300;
const PANEL = 290;
const GAP = 70;
const TOP = 74;
const ROW = 24;
/** Blue and orange, which every kind of colour blindness tells apart. */
const COLORS = { ours: "#0072b2", peer: "#d55e00" };
const PANELS = [
  { title: "Tokens", field: "tokens", unit: "tokens" },
  { title: "Time", field: "milliseconds", unit: "ms" },
] as const;

function text(x: number, y: number, anchor: string, words: string): string {
  const escaped = words.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text x="${x}" y="${y}" text-anchor="${anchor}">${escaped}</text>`;
}

function line(x1: number, y1: number, x2: number, y2: number, color: string): string {
  return `<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" stroke="${color}"/>`;
}

function dot(x: number, y: number, side: "ours" | "peer", correct: boolean): string {
  const paint = `fill="${correct ? COLORS[side] : "#fff"}" stroke="${COLORS[side]}"`;
  return `<circle cx="${x}" cy="${y}" r="${side === "ours" ? 4 : 6}" ${paint} stroke-width="2"/>`;
}

function panel(tasks: TaskResult[], index: number): string[] {
  const { title, field, unit } = PANELS[index];
  const left = LABELS + index * (PANEL + GAP);
  const powers = tasks.flatMap(({ ours, peer = ours }) => [ours[field], peer[field]]).map(
    Math.log10,
  );
  const [low, high] = [Math.floor(Math.min(...powers)), Math.ceil(Math.max(...powers))];
  const place = (power: number) => Math.round(left + PANEL * (power - low) / (high - low));
  const x = (outcome: Outcome) => place(Math.log10(outcome[field]));
  const bottom = TOP + (tasks.length - 0.5) * ROW;
  const grid = Array.from({ length: high - low + 1 }, (_, step) => low + step).flatMap((power) => [
    line(place(power), TOP - ROW / 2, place(power), bottom, "#ddd"),
    text(place(power), bottom + 16, "middle", formatValue(10 ** power, unit)),
  ]);
  const marks = tasks.flatMap(({ ours, peer }, row) => {
    const y = TOP + row * ROW;
    const theirs = peer
      ? [line(x(ours), y, x(peer), y, "#999"), dot(x(peer), y, "peer", peer.correct)]
      : [];
    return [...theirs, dot(x(ours), y, "ours", ours.correct)];
  });
  return [
    text(left + PANEL / 2, TOP - 22, "middle", `${title} (less is better)`),
    ...grid,
    ...marks,
  ];
}

export function drawChart(tasks: TaskResult[]): string {
  const width = LABELS + 2 * PANEL + 1.5 * GAP;
  const height = TOP + tasks.length * ROW + 20;
  const legend = ([
    ["ours", true, "idacode"],
    ["peer", true, "angr's MCP server"],
    ["peer", false, "wrong or no answer"],
  ] as const).flatMap(([side, correct, name], index) => [
    dot(LABELS + index * 170, 18, side, correct),
    text(LABELS + index * 170 + 12, 22, "start", name),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" ` +
    'font-family="sans-serif" font-size="12" fill="#222">',
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    ...legend,
    ...tasks.map(({ name }, row) => text(LABELS - 16, TOP + row * ROW + 4, "end", name)),
    ...PANELS.flatMap((_, index) => panel(tasks, index)),
    "</svg>\n",
  ].join("\n");
}
