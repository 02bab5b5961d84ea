/** Text up to this length may be an address or a name, and half of one would pass for another. */
const WHOLE_OR_NOTHING = 200;

const sizeOf = (value: unknown) => JSON.stringify(value).length;

export interface Capped {
  value: unknown;
  /** One phrase for each part that was cut, such as `result has 40 of 661 items`. */
  cuts: string[];
}

/** Each of these gives `undefined` where nothing of the value fits. */
function fit(value: unknown, room: number, place: string, cuts: string[]): unknown {
  if (sizeOf(value) <= room) return value;
  if (room < 2 || value === null) return undefined;
  if (typeof value === "string") return fitText(value, room, place, cuts);
  if (Array.isArray(value)) return fitList(value, room, place, cuts);
  return typeof value === "object" ? fitFields(value, room, place, cuts) : undefined;
}

function fitText(text: string, room: number, place: string, cuts: string[]): unknown {
  if (text.length <= WHOLE_OR_NOTHING) return undefined;
  let kept = text.slice(0, room - 2);
  // An escape takes up to six characters.
  for (let over; (over = sizeOf(kept) - room) > 0;) kept = kept.slice(0, -Math.ceil(over / 6));
  // Neither half a byte's digits nor half a character.
  kept = kept.slice(0, kept.length & ~1).replace(/[\ud800-\udbff]$/, "");
  cuts.push(`${place} has ${kept.length} of ${text.length} characters`);
  return kept;
}

function fitList(items: unknown[], room: number, place: string, cuts: string[]): unknown[] {
  let used = 1;
  const kept = items.slice(0, items.findIndex((item) => (used += sizeOf(item) + 1) > room));
  const inner: string[] = [];
  const first = kept.length === 0 ? fit(items[0], room - 2, `${place}[0]`, inner) : undefined;
  if (first !== undefined) kept.push(first);
  if (kept.length < items.length) cuts.push(`${place} has ${kept.length} of ${items.length} items`);
  cuts.push(...inner);
  return kept;
}

function fitFields(record: object, room: number, place: string, cuts: string[]): object {
  const fields = Object.entries(record).map(([key, value]) => {
    return { key, value, label: sizeOf(key) + 2, size: sizeOf(value) };
  });
  // A table keyed by name has too many fields to share the room, and is cut like a list.
  let least = 2;
  const over = fields.findIndex((field) =>
    (least += field.label + Math.min(field.size, WHOLE_OR_NOTHING)) > room
  );
  const sharing = over < 0 ? fields : fields.slice(0, Math.max(over, 1));
  let left = room - sharing.reduce((sum, { label }) => sum + label, 1);
  // The small ones stay whole, and leave what they do not need to the large.
  sharing.toSorted((a, b) => a.size - b.size).forEach((field, index) => {
    const share = Math.floor(left / (sharing.length - index));
    field.value = fit(field.value, share, `${place}.${field.key.slice(0, 40)}`, cuts);
    if (field.value !== undefined) left -= sizeOf(field.value);
  });
  const kept = sharing.filter(({ value }) => value !== undefined);
  if (kept.length < fields.length) {
    cuts.unshift(`${place} has ${kept.length} of ${fields.length} fields`);
  }
  return Object.fromEntries(kept.map(({ key, value }) => [key, value]));
}

/** The start of JSON data, of the same shape, whose JSON has at most `limit` characters. */
export function capResult(value: unknown, limit: number, name = "result"): Capped {
  const cuts: string[] = [];
  // `null` must always fit.
  const kept = fit(value, Math.max(limit, 4), name, cuts);
  return kept === undefined
    ? { value: null, cuts: [`${name} was left out`] }
    : { value: kept, cuts };
}
