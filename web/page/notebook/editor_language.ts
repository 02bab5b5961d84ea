// Completion, hover and errors, from the checker that will judge the cell.
import { autocompletion, type CompletionSource } from "@codemirror/autocomplete";
import { typescriptLanguage } from "@codemirror/lang-javascript";
import { syntaxTree } from "@codemirror/language";
import { linter } from "@codemirror/lint";
import { type Extension, StateEffect, StateField } from "@codemirror/state";
import { EditorView, hoverTooltip, keymap, showTooltip, type Tooltip } from "@codemirror/view";
import { ask } from "../ask.ts";
import { spelled } from "../text.tsx";
import { knownNames } from "../values/links.tsx";

const MOST_NAMES = 200;
const ICONS: Record<string, string> = { const: "constant", let: "variable", alias: "variable" };

const complete: CompletionSource = async ({ state, pos, explicit }) => {
  const { name: around, from: start } = syntaxTree(state).resolveInner(pos, -1);
  const typing = /[\w$.]/.test(state.sliceDoc(pos - 1, pos)) && !/Comment|Number/.test(around);
  if (!explicit && (!typing || around === "VariableDefinition")) return null;
  const found = await ask("complete", { code: state.doc.toString(), offset: pos }).catch(() =>
    null
  );
  if (found?.items.length) {
    const options = found.items.map(({ name, kind }) => ({
      label: name,
      type: ICONS[kind] ?? kind,
      async info() {
        const code = state.sliceDoc(0, found.from) + name + state.sliceDoc(pos);
        return (await explain(code, found.from))?.dom ?? null;
      },
    }));
    return { from: found.from, options, validFor: /^[\w$]*$/ };
  }
  if (around !== "String") return null;
  // A string that the types leave open is most often a location.
  const typed = state.sliceDoc(start + 1, pos);
  const names = knownNames().values().filter((name) =>
    name.startsWith(typed) && !/[^ -~]|["'\\]/.test(name)
  );
  return { from: start + 1, options: [...names.take(MOST_NAMES)].map((label) => ({ label })) };
};

async function explain(code: string, offset: number) {
  const found = await ask("hover", { code, offset }).catch(() => null);
  if (!found) return null;
  const dom = Object.assign(document.createElement("div"), { className: "hover" });
  for (const [tag, text] of [["pre", found.text], ["p", found.doc]]) {
    if (text) {
      dom.append(Object.assign(document.createElement(tag), { textContent: spelled(text) }));
    }
  }
  return { ...found, dom };
}

async function describe(view: EditorView, offset: number): Promise<Tooltip | null> {
  const found = await explain(view.state.doc.toString(), offset);
  return found && { pos: found.from, end: found.to, create: () => ({ dom: found.dom }) };
}

/** The hover that a key asked for. */
const setHelp = StateEffect.define<Tooltip | null>();
const help = StateField.define<Tooltip | null>({
  create: () => null,
  update(shown, { effects, docChanged, selection }) {
    for (const effect of effects) if (effect.is(setHelp)) return effect.value;
    return docChanged || selection ? null : shown;
  },
  provide: (field) => showTooltip.from(field),
});

function showHelp(view: EditorView): boolean {
  const { state } = view;
  describe(view, state.selection.main.head).then((tooltip) => {
    if (view.state.doc === state.doc) view.dispatch({ effects: setHelp.of(tooltip) });
  });
  return true;
}

/** Only where a person types: other cells may use variables of cells that have not run yet. */
const errors = linter(async ({ state, hasFocus }) => {
  const code = state.doc.toString();
  const problems = hasFocus && code.trim() ? await ask("diagnose", { code }).catch(() => []) : [];
  return problems.map(({ from, to, message }) => {
    const [start, end] = [from, to].map((offset) => Math.min(offset, code.length));
    return { from: start, to: end, message, severity: "error" };
  });
}, { delay: 400, needsRefresh: (update) => update.focusChanged });

export const TYPESCRIPT: Extension = [
  typescriptLanguage,
  autocompletion({ override: [complete], defaultKeymap: false }),
  hoverTooltip(describe),
  errors,
  help,
  keymap.of([{ key: "F1", run: showHelp }]),
  EditorView.focusChangeEffect.of(() => setHelp.of(null)),
];
