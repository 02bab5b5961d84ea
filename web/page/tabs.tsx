import type { ComponentChildren } from "preact";

interface Props<T extends string> {
  label: string;
  tabs: readonly (readonly [T, ComponentChildren])[];
  chosen: T;
  choose: NoInfer<(tab: T) => void>;
}

/** One stop for the Tab key, with the arrows moving inside it. */
export function Tabs<T extends string>({ label, tabs, chosen, choose }: Props<T>) {
  return (
    <div
      class="tabs"
      role="tablist"
      aria-label={label}
      onKeyDown={(event) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!step || event.altKey) return;
        const index = (tabs.findIndex(([tab]) => tab === chosen) + step + tabs.length) %
          tabs.length;
        choose(tabs[index][0]);
        event.currentTarget.querySelectorAll("button")[index].focus();
        event.preventDefault();
      }}
    >
      {tabs.map(([tab, title]) => (
        <button
          key={tab}
          type="button"
          role="tab"
          aria-selected={tab === chosen}
          tabIndex={tab === chosen ? 0 : -1}
          onClick={() => choose(tab)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}
