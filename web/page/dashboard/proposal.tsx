import { useState } from "preact/hooks";
import type { Proposal } from "../../../runtime/mod.ts";
import { count, grouped, moment } from "../format.ts";
import { Text } from "../text.tsx";
import { Code } from "../values/code.tsx";
import { EditText, SlotText } from "./edits.tsx";

type Edit = Proposal["edits"][number];

interface Props {
  proposal: Proposal;
  decide(verdict: "accept" | "reject", edits: Edit[]): void;
}

export function ProposalCard({ proposal: { id, agent, time, code, edits }, decide }: Props) {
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
          Reject {grouped(ticked.length)}
        </button>
        <button
          type="button"
          class="primary"
          disabled={ticked.length === 0}
          onClick={() => decide("accept", ticked)}
        >
          Accept {grouped(ticked.length)}
        </button>
      </header>
      <Code text={code} language="typescript" />
      <label class="every">
        <input
          type="checkbox"
          checked={ticked.length === edits.length}
          indeterminate={ticked.length > 0 && ticked.length < edits.length}
          onChange={() => tick(edits, ticked.length === 0)}
        />
        {grouped(ticked.length)} of {count(edits.length, "edit")}
      </label>
      <div class="edits">
        {edits.map((edit) => (
          <label key={edit.id} class="edit">
            <input
              type="checkbox"
              checked={isTicked(edit)}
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
    </section>
  );
}
