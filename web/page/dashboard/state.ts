import { signal } from "@preact/signals";
import { type Answer, ask } from "../ask.ts";

export const overview = signal<Answer<"overview"> | null>(null);

export async function refresh(): Promise<void> {
  overview.value = await ask("overview", {});
}
