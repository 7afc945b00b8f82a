/** Finds a quote in the text of a page, whatever the spacing, case and ligatures of either. */

export function findPassage(page: string, quote: string) {
  const wanted = quote.replace(/\s/g, "").replace(/./gu, plain);
  const spans: { start: number; end: number }[] = [];
  let text = "";
  for (const { 0: character, index } of page.matchAll(/\S/gu)) {
    text += plain(character);
    while (spans.length < text.length) spans.push({ start: index, end: index + character.length });
  }
  const at = wanted ? text.indexOf(wanted) : -1;
  const [first, last] = [spans[at], spans[at + wanted.length - 1]];
  return first && last && { start: first.start, end: last.end };
}

function plain(character: string): string {
  return character.normalize("NFKD").toLowerCase();
}
