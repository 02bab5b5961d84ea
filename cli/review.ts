import {
  count,
  type DatabaseHandle,
  type Decision,
  formatEdit,
  IdacodeError,
  type Proposal,
} from "../runtime/mod.ts";
import { command, UsageError } from "./command.ts";
import { JSON_FLAG, OPEN_FLAGS } from "./flags.ts";
import { oneLine, quoteCode } from "./history.ts";
import { toJsonText } from "./json_text.ts";
import { openAnalyzed } from "./open_handle.ts";

type Verdict = "accept" | "reject";

/** In full: a person must see all that they accept. */
function describeEdit({ id }: Proposal, edit: Proposal["edits"][number]): string {
  const stale = edit.stale ? oneLine(` [changed since, to ${JSON.stringify(edit.current)}]`) : "";
  return `  ${id}.${edit.id}  ${formatEdit(edit, Infinity)}${stale}`;
}

function describe(proposal: Proposal): string {
  const { id, agent, time, code, edits } = proposal;
  return [
    `Proposal ${id} by ${oneLine(agent)} at ${time}, ${count(edits.length, "edit")}`,
    quoteCode(code),
    ...edits.map((edit) => describeEdit(proposal, edit)),
  ].join("\n");
}

function parseDecisions(named: Record<Verdict, string[]>, proposals: Proposal[]): Decision[] {
  const decisions = new Map<number, Decision>();
  for (const verdict of ["accept", "reject"] as const) {
    const ids = named[verdict].flatMap((list) => list.split(","))
      .flatMap((id) => id.trim() === "all" ? proposals.map((one) => String(one.id)) : id.trim());
    for (const id of ids) {
      const [, proposal, edit] = /^(\d+)(?:\.(\d+))?$/.exec(id) ?? [];
      if (!proposal) {
        throw new UsageError(`--${verdict} takes 3, 3.1 or all, not ${JSON.stringify(id)}.`);
      }
      // Now, so that a slip in a list decides nothing.
      const edits = proposals.find((one) => one.id === Number(proposal))?.edits;
      if (!edits?.some((one) => !edit || one.id === Number(edit))) {
        const what = `There is no ${edit ? "edit" : "proposal"} ${id}`;
        throw new IdacodeError("not_found", `${what}. idacode review lists them.`);
      }
      const blank = { proposal: Number(proposal), accept: [], reject: [] };
      const decision = decisions.getOrInsert(Number(proposal), blank);
      const before = decision[verdict];
      decision[verdict] = !edit || before === "all" ? "all" : [...before, Number(edit)];
    }
  }
  return [...decisions.values()].sort((a, b) => a.proposal - b.proposal);
}

/** The first letter of an answer that is one of `letters`, or "q" at the end of the input. */
function ask(question: string, letters: string): string {
  while (true) {
    const letter = (prompt(question) ?? "q").trim().toLowerCase()[0];
    if (letter && letters.includes(letter)) return letter;
  }
}

/** What was decided before a person quits still counts. */
function askPerson(proposal: Proposal): Decision & { quits?: true } {
  console.log("%s", describe(proposal));
  const answer = ask("[a]ccept all, [r]eject all, [e]ach, [s]kip or [q]uit?", "aresq");
  const decision = { proposal: proposal.id, accept: Array<number>(), reject: Array<number>() };
  if (answer === "q") return { ...decision, quits: true };
  if (answer === "a") return { ...decision, accept: "all" };
  if (answer === "r") return { ...decision, reject: "all" };
  for (const edit of answer === "e" ? proposal.edits : []) {
    console.log("%s", describeEdit(proposal, edit));
    const choice = ask("  [a]ccept, [r]eject, [s]kip or [q]uit?", "arsq");
    if (choice === "q") return { ...decision, quits: true };
    if (choice !== "s") decision[choice === "a" ? "accept" : "reject"].push(edit.id);
  }
  return decision;
}

/** Naming an edit accepts it whatever stands there, so that must still be what the person saw. */
function stillAsShown(accepted: number[], shown: Proposal, now?: Proposal): number[] {
  const [before, after] = [shown, now]
    .map((one) => new Map(one?.edits.map(({ id, current }) => [id, JSON.stringify(current)])));
  return accepted.filter((id) => {
    if (before.get(id) === after.get(id)) return true;
    console.log(`Edit ${shown.id}.${id} was not accepted: its value changed while you were asked.`);
    return false;
  });
}

/** Returns whether all that was asked for was done. */
async function carryOut(
  handle: DatabaseHandle,
  decision: Decision,
  json = false,
): Promise<boolean> {
  const result = await handle.decide(decision);
  const { cell, accepted, rejected, skipped } = result;
  const lines = [
    `Proposal ${decision.proposal}: accepted ${accepted}${cell ? ` as cell ${cell}` : ""}, ` +
    `rejected ${rejected}.`,
    ...skipped.map(({ method, address, reason }) =>
      oneLine(`Still proposed, ${method} ${address ?? ""}: ${reason}.`)
    ),
    ...skipped.length > 0
      ? ["To accept an edit whose old value has changed, name it by its id."]
      : [],
  ];
  console.log(
    "%s",
    json ? toJsonText({ proposal: decision.proposal, ...result }) : lines.join("\n"),
  );
  return skipped.length === 0;
}

export default command({
  usage: "FILE [--accept ID] [--reject ID]",
  about:
    "Shows the edits that dry runs and --review have proposed, and on a terminal asks about\n" +
    "each. An ID is a proposal (3), one of its edits (3.1), a list of those, or all. Exits 1 if an\n" +
    "accepted edit was left out because its old value has changed.",
  example: "idacode review ./sample --accept 3 --reject 3.2",
  flags: {
    accept: { value: "ID", multiple: true, about: "Make these edits" },
    reject: { value: "ID", multiple: true, about: "Drop these edits" },
    ...JSON_FLAG,
    ...OPEN_FLAGS,
  },
  positionals: [1, 1],
  async run({ accept = [], reject = [], ...values }, [file]) {
    await using handle = await openAnalyzed(file, values);
    const proposals = await handle.proposals();
    if (accept.length + reject.length > 0) {
      let whole = true;
      for (const decision of parseDecisions({ accept, reject }, proposals)) {
        whole = await carryOut(handle, decision, values.json) && whole;
      }
      return whole ? 0 : 1;
    }
    if (values.json) return console.log(toJsonText(proposals));
    if (proposals.length === 0 || !Deno.stdin.isTerminal()) {
      return console.log("%s", proposals.map(describe).join("\n\n") || "Nothing is proposed.");
    }
    for (const { id } of proposals) {
      // Read again, since accepting one proposal can outdate the next.
      const read = async () => (await handle.proposals()).find((one) => one.id === id);
      const proposal = await read();
      if (!proposal) continue;
      const { quits, ...decision } = askPerson(proposal);
      if (decision.accept !== "all") {
        decision.accept = stillAsShown(decision.accept, proposal, await read());
      }
      // "all" has a length too.
      if (decision.accept.length + decision.reject.length > 0) await carryOut(handle, decision);
      if (quits) break;
    }
  },
});
