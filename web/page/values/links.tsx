import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { ask } from "../ask.ts";
import { hrefOf, linkedDatabase } from "../route.ts";
import { Text } from "../text.tsx";
import { type Piece, piecesOf } from "./typed.ts";

const GENERATED =
  /^(?:sub|loc|locret|off|asc|unk|byte|[dq]?word|[xy]mmword|flt|dbl|stru)_([0-9A-F]+)$/;
const LONGEST_PIECE = 400;

const NOWHERE = { segments: Array<bigint[]>(), names: new Set<string>() };
const places = signal(NOWHERE);
linkedDatabase.subscribe(() => places.value = NOWHERE);

export async function learnPlaces(): Promise<void> {
  const database = linkedDatabase.value;
  const { segments, names } = await ask("places", { database });
  if (database !== linkedDatabase.value) return;
  places.value = { segments: segments.map((bounds) => bounds.map(BigInt)), names: new Set(names) };
}

export function knownNames(): Set<string> {
  return places.value.names;
}

/** Where a word leads: a name of the database, or an address that is in one of its segments. */
export function placeOf(word: string): string | null {
  if (places.value.names.has(word)) return word;
  const digits = (/^0x([0-9a-fA-F]{1,16})$/.exec(word) ?? GENERATED.exec(word))?.[1];
  if (!digits) return null;
  const address = BigInt(`0x${digits}`);
  const loaded = places.value.segments.some(([start, end]) => start <= address && address < end);
  return loaded ? `0x${address.toString(16)}` : null;
}

/** No stop for the Tab key, or a table would have thousands. Its container's arrows reach it. */
export function Link({ at, children }: { at: string | null; children: ComponentChildren }) {
  return at ? <a class="place" href={hrefOf(at)} tabIndex={-1}>{children}</a> : <>{children}</>;
}

function targetOf({ text, kind, address }: Piece): string | null {
  if (address) return placeOf(address);
  if (kind === "string") return placeOf(text.slice(1, -1));
  return kind === "plain" ? placeOf(text) : null;
}

/** A value on one line, with its addresses and names as links. */
export function Inline({ value, address }: { value: unknown; address?: string | null }) {
  const pieces = piecesOf(value).map((piece, index) => {
    const { text, kind } = piece;
    const shown = text.length > LONGEST_PIECE ? `${text.slice(0, LONGEST_PIECE)}…` : text;
    return (
      <span key={index} class={kind}>
        <Link at={address ? placeOf(address) : targetOf(piece)}>
          <Text of={shown} oneLine />
        </Link>
      </span>
    );
  });
  return <>{pieces}</>;
}

/** For a container's `onKeyDown`: left and right walk its links. */
export function walkLinks(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const links = [...event.currentTarget.querySelectorAll("a")];
  if (!step || event.altKey || event.shiftKey || event.defaultPrevented || !links.length) return;
  const now = links.findIndex((link) => link === document.activeElement);
  const { top } = event.currentTarget.getBoundingClientRect();
  const firstInView = () => links.find((link) => link.getBoundingClientRect().top >= top);
  (now < 0 ? firstInView() : links[now + step])?.focus();
  event.preventDefault();
}
