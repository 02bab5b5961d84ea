// Text from a sample, a cell or a file. Preact keeps it from being HTML; this keeps it from
// hiding or reordering itself.

/** Controls and invisible marks, but for tabs, line feeds and the joiners that scripts need. */
export const UNSEEN = /(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

export function spell(character: string): string {
  const named = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character];
  const digits = (character.codePointAt(0) ?? 0).toString(16);
  if (digits.length <= 2) return named ?? `\\x${digits.padStart(2, "0")}`;
  return digits.length <= 4 ? `\\u${digits.padStart(4, "0")}` : `\\u{${digits}}`;
}

/** For a title or an attribute. */
export function spelled(text: string): string {
  return text.replace(UNSEEN, spell);
}

const ONE_UNSEEN = new RegExp(`(${UNSEEN.source})`, "u");
const ONE_UNSEEN_OR_BREAK = new RegExp(`(${UNSEEN.source}|[\\t\\n])`, "u");

export function Text({ of, oneLine }: { of: string; oneLine?: boolean }) {
  if (/^[ -~]*$/.test(of)) return <>{of}</>;
  const parts = of.split(oneLine ? ONE_UNSEEN_OR_BREAK : ONE_UNSEEN)
    .map((part, index) => index % 2 ? <span key={index} class="unseen">{spell(part)}</span> : part);
  // Hebrew or Arabic letters would otherwise pull the numbers and signs beside them along.
  return <bdi dir="ltr">{parts}</bdi>;
}
