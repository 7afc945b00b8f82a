import { TriangleAlert } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { Badge } from "../../ui";
import { openItem } from "../place";
import { ItemsDialog } from "./ItemsDialog";

const MAX_SHOWN = 4;

export function Allergies({ chart: { allergy_state, allergies } }: { chart: Schemas["Banner"] }) {
  const [listed, setListed] = useState(false);
  if (allergy_state === "none-known") return <>None known</>;
  if (allergy_state === "none-recorded") return <Badge tone="warning">None recorded</Badge>;
  if (allergy_state === "not-permitted") return <Badge tone="warning">Hidden from your role</Badge>;
  return (
    <>
      {allergies.slice(0, MAX_SHOWN).map((allergy, index) => (
        <button
          key={index}
          type="button"
          title={allergy.reaction}
          onClick={() => openItem(allergy)}
        >
          <Badge tone={allergy.current ? "danger" : "neutral"}>
            {allergy.current && <TriangleAlert />}
            <span class="truncate">{allergy.name}</span>
            {!allergy.current && `(${allergy.status})`}
          </Badge>
        </button>
      ))}
      {allergies.length > MAX_SHOWN && (
        <button type="button" onClick={() => setListed(true)}>
          <Badge tone={allergies[MAX_SHOWN]?.current ? "danger" : "neutral"}>
            {allergies.length - MAX_SHOWN} more
          </Badge>
        </button>
      )}
      {listed && (
        <ItemsDialog
          title="Allergies"
          items={allergies}
          describe={({ status, reaction, criticality }) => [
            status,
            reaction,
            criticality && `criticality ${criticality}`,
          ]}
          onClose={() => setListed(false)}
        />
      )}
    </>
  );
}
