import { Check, ChevronRight, Copy } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { useAction } from "../../api/hooks";
import { counted, IconButton, Notice } from "../../ui";
import { modelName } from "./models";
import { openCitation, Prose } from "./Prose";

export function Answer({ answer }: { answer: Schemas["FinalResponse"] }) {
  const { content, citations, warnings } = answer;
  const [listed, setListed] = useState(false);
  const [copied, setCopied] = useState(false);
  const copy = useAction(async () => {
    const sources = citations.map(({ index, display }) => `[${index}] ${display}`).join("\n");
    await navigator.clipboard.writeText([content, ...warnings, sources].join("\n\n").trim());
    setCopied(true);
    setTimeout(() => setCopied(false), 2000);
  });
  return (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {warning}
        </Notice>
      ))}
      <Prose text={content} citations={citations} unsupported={answer.unsupported_numbers} />
      <footer class="answer-foot">
        {citations.length ? (
          <button type="button" aria-expanded={listed} onClick={() => setListed(!listed)}>
            <ChevronRight />
            {counted(citations.length, "citation")}
          </button>
        ) : (
          "Cites no record"
        )}
        <span class="grow" />
        {modelName(answer.model_used)}
        {navigator.clipboard && (
          <IconButton
            small
            icon={copied ? Check : Copy}
            label="Copy the answer"
            onClick={copy.run}
          />
        )}
      </footer>
      {copy.error && <Notice tone="danger">The browser did not allow copying.</Notice>}
      {listed && (
        <div class="citations">
          {citations.map((citation) => (
            <button
              key={citation.index}
              type="button"
              class="list-row"
              onClick={() => openCitation(citation)}
            >
              <span class="cite">{citation.index}</span>
              <span class="grow">
                {citation.display}
                <span class="muted small">{citation.fact}</span>
              </span>
            </button>
          ))}
        </div>
      )}
    </>
  );
}
