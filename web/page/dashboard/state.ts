import { signal } from "@preact/signals";
import { type Answer, ask } from "../ask.ts";

export type Section = "overview" | "cells" | "review";

export const overview = signal<Answer<"overview"> | null>(null);
export const section = signal<Section>("overview");
/** The agent whose cells are listed, and the id of the database under review. */
export const agent = signal<string | null>(null);
export const database = signal<string | null>(null);

export async function refresh(): Promise<void> {
  overview.value = await ask("overview", {});
}
