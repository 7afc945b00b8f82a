/** Applies what one officer changed in a form to what another has saved meanwhile. */

type Settings = Record<string, unknown>;

export function merged<Value>(base: Value, mine: Value, theirs: Value): Value {
  if (same(base, mine)) return theirs;
  if (same(base, theirs)) return mine;
  if (Array.isArray(mine) && Array.isArray(theirs)) {
    const before = new Set(Array.isArray(base) ? base : []);
    const kept = new Set(mine);
    const added = mine.filter((item) => !before.has(item));
    const left = theirs.filter((item) => kept.has(item) || !before.has(item));
    return [...new Set([...left, ...added])] as Value;
  }
  if (!isSettings(mine) || !isSettings(theirs)) return mine;
  const before: Settings = isSettings(base) ? base : {};
  const keys = Object.keys({ ...theirs, ...mine });
  const entries = keys.map((key) => [key, merged(before[key], mine[key], theirs[key])]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function same(first: unknown, second: unknown): boolean {
  return JSON.stringify(first) === JSON.stringify(second);
}

function isSettings(value: unknown): value is Settings {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
