import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { asWords, Badge, formatDate } from "../../ui";
import { Flag } from "../Flag";
import { openItem } from "../place";

export type Item = Schemas["TimelineItem"];
type Props = { date: string; items: Item[]; titles: Map<string, string> };

const SHORT_LIST = 4;

export function Day({ date, items, titles }: Props) {
  const topics = Map.groupBy(items, (item) => item.topic);
  return (
    <section class="day">
      <h3 class="numeric">{formatDate(date) || "No date"}</h3>
      <div class="card">
        {[...titles].map(([topic, title]) => {
          const ofTopic = topics.get(topic);
          return ofTopic && <Topic key={topic} title={title} items={ofTopic} />;
        })}
      </div>
    </section>
  );
}

/** A long list shows its first few entries, and everything flagged, until it is opened. */
function Topic({ title, items }: { title: string; items: Item[] }) {
  const [whole, setWhole] = useState(false);
  const ordered = items.toSorted((a, b) => Number(!!b.flag) - Number(!!a.flag));
  const isShort = whole || items.length <= SHORT_LIST + 1;
  const shown = ordered.filter((item, index) => isShort || item.flag || index < SHORT_LIST);
  return (
    <div class="day-topic">
      <h4 class="muted small">{title}</h4>
      <div>
        {shown.map((item) => (
          <button key={item.id} type="button" class="list-row" onClick={() => openItem(item)}>
            <span class="grow">
              <span class="entry-name">{item.name}</span> <span class="muted">{item.detail}</span>
            </span>
            {item.status && (
              <Badge tone={item.planned ? "accent" : "neutral"}>{asWords(item.status)}</Badge>
            )}
            <Flag flag={item.flag} abnormal={!!item.flag} />
          </button>
        ))}
        {shown.length < items.length && (
          <button type="button" class="list-row link" onClick={() => setWhole(true)}>
            {items.length - shown.length} more
          </button>
        )}
      </div>
    </div>
  );
}
