import type { Edit } from "../../../runtime/mod.ts";
import { count } from "../format.ts";
import { Text } from "../text.tsx";

/** In full, and as JSON unless it is text, so that `null` cannot pass for "null". */
export function SlotText({ of }: { of: unknown }) {
  if (of === null) return <i class="dim">none</i>;
  return <Text of={typeof of === "string" ? of : JSON.stringify(of)} />;
}

export function EditText({ edit }: { edit: Edit }) {
  return (
    <>
      <span class="dim">
        <Text of={edit.method} oneLine />
      </span>
      <span>
        <Text of={[edit.address, edit.key].filter(Boolean).join(" ")} oneLine />
      </span>
      <span class="change">
        <del>
          <SlotText of={edit.old} />
        </del>{" "}
        →{" "}
        <ins>
          <SlotText of={edit.new} />
        </ins>
      </span>
    </>
  );
}

export function Edits({ edits, total }: { edits: Edit[]; total: number }) {
  return (
    <>
      <div class="edits">
        {edits.map((edit, index) => (
          <div key={index} class="edit">
            <span />
            <EditText edit={edit} />
          </div>
        ))}
      </div>
      {total > edits.length && (
        <p class="note">
          and{" "}
          {count(total - edits.length, "more edit")}; idacode history --all shows those that were
          made
        </p>
      )}
    </>
  );
}
