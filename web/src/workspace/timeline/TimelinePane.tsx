import { CalendarDays } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useAction, useLoad } from "../../api/hooks";
import { Button, Empty, Loaded, Notice } from "../../ui";
import { Day, type Item } from "./Day";
import "./timeline.css";

const PAGE = 300;
const VISITS_FIRST = { id: "visits", title: "Visits" };

export function TimelinePane({ patientId }: { patientId: string }) {
  const [topic, setTopic] = useState<string>();
  const read = (offset: number, signal?: AbortSignal) => {
    const query = { patient_id: patientId, topic: topic ? [topic] : [], offset, limit: PAGE };
    return call(api.GET("/api/chart/timeline", { params: { query }, signal }));
  };
  const first = useLoad(async (signal) => ({ ...(await read(0, signal)), topic }), [topic], {
    keep: true,
  });
  return (
    <Loaded of={first}>
      {({ topics, items, total, topic: shown }) => (
        <>
          <fieldset class="toolbar topics" aria-label="Kind of record">
            <Button small variant="quiet" aria-pressed={!topic} onClick={() => setTopic(undefined)}>
              All
            </Button>
            {topics.map(({ id, title, count }) => (
              <Button
                key={id}
                small
                variant="quiet"
                aria-pressed={id === topic}
                onClick={() => setTopic(id)}
              >
                {title} <span class="topic-count">{count.toLocaleString("en")}</span>
              </Button>
            ))}
          </fieldset>
          <Days
            key={shown ?? ""}
            first={items}
            total={total}
            titles={new Map([VISITS_FIRST, ...topics].map(({ id, title }) => [id, title]))}
            readFrom={async (offset) => (await read(offset)).items}
          />
        </>
      )}
    </Loaded>
  );
}

type DaysProps = {
  first: Item[];
  total: number;
  titles: Map<string, string>;
  readFrom: (offset: number) => Promise<Item[]>;
};

function Days({ first, total, titles, readFrom }: DaysProps) {
  const [items, setItems] = useState(first);
  const more = useAction(async () => setItems([...items, ...(await readFrom(items.length))]));
  if (!items.length) return <Empty icon={CalendarDays} title="This chart has no entries" />;
  return (
    <div class="pane-body timeline">
      {[...Map.groupBy(items, (item) => item.date)].map(([date, ofDay]) => (
        <Day key={date} date={date} items={ofDay} titles={titles} />
      ))}
      {more.error && <Notice tone="danger">{more.error}</Notice>}
      {items.length < total && (
        <Button busy={more.busy} onClick={more.run}>
          Show earlier ({(total - items.length).toLocaleString("en")} more)
        </Button>
      )}
    </div>
  );
}
