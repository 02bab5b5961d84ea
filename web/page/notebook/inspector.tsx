// The pane beside the cells. What it shows is in the address, so Back and Forward work.
import { signal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Place, View } from "../../inspect.ts";
import { ask } from "../ask.ts";
import { Tabs } from "../tabs.tsx";
import { Text } from "../text.tsx";
import { useAnswer } from "../use_answer.ts";
import { Code } from "../values/code.tsx";
import { describeGraph, GraphView, isDrawable } from "../values/graph.tsx";
import { graphOf } from "../values/graph_of.ts";
import { HexDump } from "../values/hex_dump.tsx";
import { hrefOf } from "../values/links.tsx";
import { bytesOf } from "../values/typed.ts";
import { Value } from "../values/value.tsx";
import { focus, selected } from "./cells.ts";
import { edits } from "./running.ts";

const OF_FUNCTION: [View, string][] = [
  ["pseudocode", "Pseudocode"],
  ["disassembly", "Disassembly"],
  ["xrefs", "Xrefs"],
  ["flowchart", "Flowchart"],
  ["calls", "Calls"],
  ["bytes", "Bytes"],
];
const OF_DATA: [View, string][] = [["xrefs", "Xrefs"], ["disassembly", "Disassembly"], [
  "bytes",
  "Bytes",
]];

const inAddress = () => new URLSearchParams(location.hash.slice(1)).get("at");
export const inspected = signal(inAddress());
addEventListener("hashchange", () => inspected.value = inAddress());

const views = { function: signal<View>("pseudocode"), data: signal<View>("xrefs") };
/** The link that opened the pane gets the keyboard back. */
let opener: Element | null = null;

function close(): void {
  history.pushState(null, "", location.pathname);
  inspected.value = null;
  if (opener instanceof HTMLElement && opener.isConnected && opener !== document.body) {
    opener.focus();
  } else focus(selected.value ?? undefined);
}

function Shown({ place, view, value }: { place: Place; view: View; value: unknown }) {
  const { address } = place;
  const graph = useMemo(() => graphOf(value), [value]);
  if (typeof value === "string") {
    const language = view === "pseudocode" ? "c" : "assembly";
    const mark = address === place.function?.address ? undefined : address;
    return <Code text={value} {...{ language, mark }} />;
  }
  if (view === "bytes") return <HexDump digits={bytesOf(value) ?? ""} base={BigInt(address)} />;
  if (graph && isDrawable(graph)) {
    const around = graph.nodes.find(({ address: start, end = "0" }) =>
      BigInt(start) <= BigInt(address) && BigInt(address) < BigInt(end)
    );
    return <GraphView graph={graph} mark={around?.address ?? place.function?.address} />;
  }
  if (graph) return <p class="note">{describeGraph(graph)}: too many to draw.</p>;
  const none = Array.isArray(value) && value.length === 0;
  return none ? <p class="note">Nothing refers to this address.</p> : <Value value={value} />;
}

function Pane({ place, view }: { place: Place; view: View }) {
  const { answer, error } = useAnswer(
    async (abort) => ({ value: await ask("inspect", { address: place.address, view }, abort) }),
    [place],
  );
  // The same answer again must not move what a person has scrolled, sorted or zoomed.
  const steady = useMemo(() => answer, [JSON.stringify(answer)]);
  if (error) {
    return (
      <p class="note" role="alert">
        <Text of={error} />
      </p>
    );
  }
  return steady ? <Shown {...{ place, view, ...steady }} /> : <p class="note late">Reading…</p>;
}

export function Inspector({ at }: { at: string }) {
  const pane = useRef<HTMLElement>(null);
  const { answer: place, error } = useAnswer((abort) => ask("locate", { at }, abort), [
    at,
    edits.value,
  ]);
  useLayoutEffect(() => {
    if (!pane.current?.contains(document.activeElement)) opener = document.activeElement;
    pane.current?.focus();
  }, [at]);
  const view = place?.function ? views.function : views.data;
  const around = place?.function?.address === place?.address ? null : place?.function;
  return (
    <aside
      ref={pane}
      class="inspector"
      tabIndex={-1}
      aria-label="Inspector"
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <header>
        <h2 class="clip">
          <Text of={place ? place.name ?? place.address : at} oneLine />
        </h2>
        <span class="dim clip">
          {place?.name && `${place.address} `}
          <Text of={place?.segment ?? ""} oneLine />
          {around && (
            <>
              {" in "}
              <a href={hrefOf(around.address)}>
                <Text of={around.name} oneLine />
              </a>
            </>
          )}
        </span>
        <button
          type="button"
          tabIndex={-1}
          title="Back (Alt+←)"
          aria-label="Back"
          onClick={() => history.back()}
        >
          ←
        </button>
        <button type="button" tabIndex={-1} title="Close (Esc)" aria-label="Close" onClick={close}>
          ✕
        </button>
      </header>
      {error && (
        <p class="note" role="alert">
          <Text of={error} />
        </p>
      )}
      {place && (
        <>
          <Tabs
            label="View"
            tabs={place.function ? OF_FUNCTION : OF_DATA}
            chosen={view.value}
            choose={(tab) => view.value = tab}
          />
          <div class="pane" role="tabpanel">
            <Pane key={place.address + view.value} place={place} view={view.value} />
          </div>
        </>
      )}
    </aside>
  );
}
