import type { Answer } from "./ask.ts";
import { Text } from "./text.tsx";

export function StateBadge({ state, progress, text }: Answer<"status">) {
  return (
    <span class={`state ${state}`}>
      <span class="dot" />
      {state}
      {state === "analyzing" && (progress === null
        ? <progress aria-label="Analysis" />
        : <progress aria-label="Analysis" value={progress} />)}
      {text && (
        <span class="dim clip">
          <Text of={text} oneLine />
        </span>
      )}
    </span>
  );
}
