import type { Edit } from "../../../runtime/mod.ts";
import { count } from "../format.ts";
import { linkedDatabase } from "../route.ts";
import { Text } from "../text.tsx";
import { Link, walkLinks } from "../values/links.tsx";

/** In full, and as JSON unless it is text, so that `null` cannot pass for "null". */
export function SlotText({ of }: { of: unknown }) {
  if (of === null) return <i class="dim">none</i>;
  return <Text of={typeof of === "string" ? of : JSON.stringify(of)} />;
}

export function EditText({ edit }: { edit: Edit }) {
  const at = linkedDatabase.value === undefined ? null : edit.address;
  return (
    <>
      <span class="dim">
        <Text of={edit.method} oneLine />
      </span>
      <span>
        <Link at={at}>
          <Text of={edit.address ?? ""} oneLine />
        </Link>
        {edit.key && <Text of={edit.address ? ` ${edit.key}` : edit.key} oneLine />}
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
      <div class="edits" tabIndex={edits.length > 0 ? 0 : undefined} onKeyDown={walkLinks}>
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
