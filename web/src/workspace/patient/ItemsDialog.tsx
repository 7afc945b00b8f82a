import { FileText } from "lucide-preact";
import { Dialog } from "../../ui";
import { openItem } from "../place";

type Props<Item> = {
  title: string;
  lead?: string;
  items: Item[];
  describe: (item: Item) => string[];
  onClose: () => void;
};

/** Records that the banner has no room for. Each opens its page. */
export function ItemsDialog<Item extends Parameters<typeof openItem>[0] & { name: string }>({
  title,
  lead,
  items,
  describe,
  onClose,
}: Props<Item>) {
  const open = (item: Item) => {
    onClose();
    openItem(item);
  };
  return (
    <Dialog title={title} onClose={onClose}>
      {lead && <p class="muted">{lead}</p>}
      <div>
        {items.map((item, index) => (
          <button key={index} type="button" class="list-row" onClick={() => open(item)}>
            <span class="grow">
              <strong>{item.name}</strong>
              <br />
              <span class="muted small">{describe(item).filter(Boolean).join(" · ")}</span>
            </span>
            <FileText />
          </button>
        ))}
      </div>
    </Dialog>
  );
}
