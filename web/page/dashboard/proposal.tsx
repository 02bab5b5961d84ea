import { useMemo, useState } from "preact/hooks";
import type { Proposal } from "../../../runtime/mod.ts";
import { count, grouped, moment } from "../format.ts";
import { Text } from "../text.tsx";
import { Code } from "../values/code.tsx";
import { EditText, SlotText } from "./edits.tsx";

type Edit = Proposal["edits"][number];

/** How many edits are drawn at first, and added by each click. */
const STEP = 200;
const FILTER_FROM = 12;

/** The list is one stop for Tab. The arrows move in it, and Enter shows an edit's place. */
function onEditKey(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const { key, currentTarget: row } = event;
  const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[key];
  if (key === "Enter") row.querySelector("a")?.click();
  else if (next !== undefined) next?.querySelector("input")?.focus();
  else return;
  event.preventDefault();
}

interface Props {
  proposal: Proposal;
  decide(verdict: "accept" | "reject", edits: Edit[]): void;
}

export function ProposalCard({ proposal: { id, agent, time, code, edits: all }, decide }: Props) {
  const [filter, setFilter] = useState("");
  const [limit, setLimit] = useState(STEP);
  const [cursor, setCursor] = useState<number>();
  // The buttons act only on what the filter lets through.
  const edits = useMemo(() => {
    const wanted = filter.toLowerCase();
    const textOf = (edit: Edit) =>
      JSON.stringify([edit.method, edit.address, edit.key, edit.old, edit.new]);
    return filter ? all.filter((edit) => textOf(edit).toLowerCase().includes(wanted)) : all;
  }, [all, filter]);
  const drawn = edits.slice(0, limit);
  const stop = drawn.find(({ id }) => id === cursor) ?? drawn[0];
  const [choices, setChoices] = useState(new Map<string, boolean>());
  // A tick is for the value that stood there: it lapses when that changes.
  const keyOf = (edit: Edit) => JSON.stringify([edit.id, edit.stale && edit.current]);
  const isTicked = (edit: Edit) => choices.get(keyOf(edit)) ?? !edit.stale;
  const tick = (some: Edit[], on: boolean) =>
    setChoices(new Map([...choices, ...some.map((edit) => [keyOf(edit), on] as const)]));
  const ticked = edits.filter(isTicked);
  return (
    <section class="card proposal" aria-label={`Proposal ${id}`}>
      <header>
        <h2>Proposal {id}</h2>
        <span class="dim clip">
          by{" "}
          <b>
            <Text of={agent} oneLine />
          </b>{" "}
          at {moment(time)}
        </span>
        <span class="spring" />
        <button
          type="button"
          disabled={ticked.length === 0}
          onClick={() => decide("reject", ticked)}
        >
          Reject {count(ticked.length, "edit")}
        </button>
        <button
          type="button"
          class="primary"
          disabled={ticked.length === 0}
          onClick={() => decide("accept", ticked)}
        >
          Accept {count(ticked.length, "edit")}
        </button>
      </header>
      <Code text={code} language="typescript" />
      <div class="choosing">
        <label class="every">
          <input
            type="checkbox"
            checked={ticked.length > 0 && ticked.length === edits.length}
            indeterminate={ticked.length > 0 && ticked.length < edits.length}
            onChange={() => tick(edits, ticked.length === 0)}
          />
          {grouped(ticked.length)} of {count(edits.length, filter ? "matching edit" : "edit")}
        </label>
        {(filter || all.length >= FILTER_FROM) && (
          <input
            type="search"
            placeholder="Filter"
            aria-label="Filter edits"
            onInput={({ currentTarget }) => setFilter(currentTarget.value)}
          />
        )}
      </div>
      <div class="edits">
        {drawn.map((edit) => (
          <label key={edit.id} class="edit" onKeyDown={onEditKey}>
            <input
              type="checkbox"
              checked={isTicked(edit)}
              tabIndex={edit === stop ? 0 : -1}
              onFocus={() => setCursor(edit.id)}
              onChange={({ currentTarget }) => tick([edit], currentTarget.checked)}
            />
            <EditText edit={edit} />
            {edit.stale && (
              <span class="stale warn">
                Changed since, to{" "}
                <code>
                  <SlotText of={edit.current} />
                </code>. Accepting overwrites that.
              </span>
            )}
          </label>
        ))}
      </div>
      {edits.length > limit && (
        <button type="button" onClick={() => setLimit(limit + STEP)}>
          Show more ({count(edits.length - limit, "edit")} left)
        </button>
      )}
    </section>
  );
}
