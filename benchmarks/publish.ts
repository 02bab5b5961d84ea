// `deno run -A benchmarks/publish.ts` writes the manual's tables and chart from `results/`.
import { drawChart } from "./chart.ts";
import { formatHeadline, formatReport } from "./format_report.ts";
import type { Report } from "./report.ts";

const README = new URL("../README.md", import.meta.url);
const PAGE = new URL("../docs/benchmarks.md", import.meta.url);
const CHART = new URL("../docs/benchmarks.svg", import.meta.url);

function result(name: string): Report {
  return JSON.parse(Deno.readTextFileSync(new URL(`results/${name}.json`, import.meta.url)));
}

/** In a page, a comment names what follows it, up to `<!-- end -->`. */
function filled(page: URL): [URL, string] {
  const text = Deno.readTextFileSync(page).replace(
    /(<!-- (?:headline|results\/(\w+)\.json) -->).*?<!-- end -->/gs,
    (_, start, name) => {
      const figures = name ? formatReport(result(name)) : formatHeadline(result("tasks"));
      return `${start}\n\n${figures}\n\n<!-- end -->`;
    },
  );
  return [page, text];
}

/** What each published file must hold. */
export function publication(): [URL, string][] {
  return [filled(README), filled(PAGE), [CHART, drawChart(result("tasks").tasks ?? [])]];
}

if (import.meta.main) {
  for (const [file, text] of publication()) Deno.writeTextFileSync(file, text);
}
