// The pane that shows a place, beside a notebook's cells or a database's proposals.
import { signal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Place, View } from "../../inspect.ts";
import { ask } from "../ask.ts";
import { go, hrefOf, linkedDatabase, route } from "../route.ts";
import { Tabs } from "../tabs.tsx";
import { Text } from "../text.tsx";
import { useAnswer } from "../use_answer.ts";
import { Code } from "../values/code.tsx";
import { GraphView } from "../values/graph.tsx";
import { graphOf } from "../values/graph_of.ts";
import { HexDump } from "../values/hex_dump.tsx";
import { bytesOf } from "../values/typed.ts";
import { Value } from "../values/value.tsx";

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

const views = { function: signal<View>("pseudocode"), data: signal<View>("xrefs") };
/** The link that opened the pane gets the keyboard back. */
let opener: Element | null = null;

const wide = signal(false);

function close(otherwise?: () => void): void {
  go({ ...route.value, at: undefined });
  wide.value = false;
  if (opener instanceof HTMLElement && opener.isConnected && opener !== document.body) {
    opener.focus();
  } else otherwise?.();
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
  if (graph) {
    const around = graph.nodes.find(({ address: start, end = "0" }) =>
      BigInt(start) <= BigInt(address) && BigInt(address) < BigInt(end)
    );
    return <GraphView graph={graph} mark={around?.address ?? place.function?.address} />;
  }
  const none = Array.isArray(value) && value.length === 0;
  return none ? <p class="note">Nothing refers to this address.</p> : <Value value={value} />;
}

function Pane({ place, view }: { place: Place; view: View }) {
  // Only leaving cancels: asking again after each edit must not restart a long decompilation.
  const left = useMemo(() => new AbortController(), []);
  useLayoutEffect(() => () => left.abort(), []);
  const { answer, error } = useAnswer(
    async () => {
      const asked = { database: linkedDatabase.value, address: place.address, view };
      return { value: await ask("inspect", asked, left.signal) };
    },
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

interface Props {
  at: string;
  /** The place is read again when this changes. */
  edits: number | null;
  /** Takes the keyboard when the pane closes, if the link that opened it is gone. */
  refocus?(): void;
}

export function Inspector({ at, edits, refocus }: Props) {
  const database = linkedDatabase.value;
  const pane = useRef<HTMLElement>(null);
  const { answer: place, error } = useAnswer((abort) => ask("locate", { database, at }, abort), [
    database,
    at,
    edits,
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
      class={wide.value ? "inspector wide" : "inspector"}
      tabIndex={-1}
      aria-label="Inspector"
      onKeyDown={({ key, target, ctrlKey, metaKey }) => {
        if (key === "Escape") close(refocus);
        const typing = target instanceof HTMLInputElement || ctrlKey || metaKey;
        if (key === "w" && !typing) wide.value = !wide.value;
      }}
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
        <button
          type="button"
          tabIndex={-1}
          title="Widen (W)"
          aria-label="Widen"
          aria-pressed={wide.value}
          onClick={() => wide.value = !wide.value}
        >
          ↔
        </button>
        <button
          type="button"
          tabIndex={-1}
          title="Close (Esc)"
          aria-label="Close"
          onClick={() => close(refocus)}
        >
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
