import { useEffect, useState } from "preact/hooks";
import { messageOf } from "./ask.ts";

export interface Answered<T> {
  /** The last that came, also while a newer one is awaited. */
  answer?: T;
  error?: string;
}

/** Asks again whenever an input changes, and drops the answers to earlier questions. */
export function useAnswer<T>(
  question: (abort: AbortSignal) => Promise<T> | null,
  inputs: unknown[],
): Answered<T> {
  const [state, setState] = useState<Answered<T>>({});
  useEffect(() => {
    const outdated = new AbortController();
    question(outdated.signal)
      ?.then((answer) => ({ answer }), (error) => ({ error: messageOf(error) }))
      .then((next) => outdated.signal.aborted || setState(next));
    return () => outdated.abort();
  }, inputs);
  return state;
}
