import { ArrowDown, ArrowUp } from "lucide-preact";
import { asWords, Badge } from "../ui";

/** Marks an abnormal result, in words and not by colour alone. */
export function Flag({ flag, abnormal }: { flag: string; abnormal?: boolean | null }) {
  if (!abnormal) return null;
  const [high, low] = [/\bhigh\b/i.test(flag), /\blow\b/i.test(flag)];
  return (
    <Badge tone="danger">
      {high !== low && (high ? <ArrowUp /> : <ArrowDown />)}
      {asWords(flag || "abnormal")}
    </Badge>
  );
}
