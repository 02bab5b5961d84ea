// `deno run -A benchmarks/publish.ts` writes the manual's tables and chart from `results/`.
import { drawChart } from "./chart.ts";
import { formatReport } from "./format_report.ts";
import type { Report } from "./report.ts";

const PAGE = new URL("../docs/benchmarks.md", import.meta.url);
const CHART = new URL("../docs/benchmarks.svg", import.meta.url);

function result(name: string): Report {
  return JSON.parse(Deno.readTextFileSync(new URL(`results/${name}.json`, import.meta.url)));
}

/** What each published file must hold. In the page, a comment names the result that follows it. */
export function publication(): [URL, string][] {
  const page = Deno.readTextFileSync(PAGE).replace(
    /<!-- results\/(\w+)\.json -->.*?<!-- end -->/gs,
    (_, name) => `<!-- results/${name}.json -->\n\n${formatReport(result(name))}\n\n<!-- end -->`,
  );
  return [[PAGE, page], [CHART, drawChart(result("tasks").tasks ?? [])]];
}

if (import.meta.main) {
  for (const [file, text] of publication()) Deno.writeTextFileSync(file, text);
}
