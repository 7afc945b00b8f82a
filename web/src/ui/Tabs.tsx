import type { LucideIcon } from "lucide-preact";
import "./tabs.css";

export type Tab<Id> = { id: Id; label: string; icon?: LucideIcon; count?: number };
type Props<Id> = { label: string; tabs: Tab<Id>[]; selected: Id; onSelect: (id: Id) => void };

export function Tabs<Id extends string>({ label, tabs, selected, onSelect }: Props<Id>) {
  const step = (event: KeyboardEvent, from: number) => {
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const siblings = (event.currentTarget as HTMLElement).parentElement?.children ?? [];
    const next = siblings[(to + tabs.length) % tabs.length] as HTMLElement;
    next.focus();
    next.click();
  };
  return (
    <div class="tabs" role="tablist" aria-label={label}>
      {tabs.map(({ id, label, icon: Icon, count }, index) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === selected}
          tabIndex={id === selected ? 0 : -1}
          onClick={() => onSelect(id)}
          onKeyDown={(event) => step(event, index)}
        >
          {Icon && <Icon />}
          {label}
          {!!count && <span class="tab-count">{count}</span>}
        </button>
      ))}
    </div>
  );
}
