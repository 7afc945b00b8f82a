import { ArrowDown, ArrowUp } from "lucide-preact";
import { asWords, Badge } from "../ui";

const NORMAL =
  /^(normal|negative|not detected|non-reactive|susceptible|within normal limits|wnl|none)$/i;

/** A result's flag, in words and not by colour alone. */
export function Flag({ flag }: { flag: string }) {
  if (!flag) return null;
  const [high, low] = [/\bhigh\b/i.test(flag), /\blow\b/i.test(flag)];
  return (
    <Badge tone={NORMAL.test(flag) ? "neutral" : "danger"}>
      {high !== low && (high ? <ArrowUp /> : <ArrowDown />)}
      {asWords(flag)}
    </Badge>
  );
}
