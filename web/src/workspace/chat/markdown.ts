/** An answer as safe elements. Nothing in it can load, run or link to anything. */

import DOMPurify from "dompurify";
import MarkdownIt from "markdown-it";

// Quotations are off because ">60" at the start of a line is a result.
const OFF = [
  "image",
  "link",
  "autolink",
  "reference",
  "blockquote",
  "code",
  "strikethrough",
  "entity",
];
const TAGS = "p br hr strong em code pre ul ol li h1 h2 h3 h4 h5 h6 table thead tbody tr th td";
const parser = new MarkdownIt({ html: false, breaks: true }).disable(OFF);

const ITEM = String.raw`(?:[-*+]|\d+\.) `;
const AFTER_A_LIST = new RegExp(String.raw`^((?: |${ITEM}).*)\n(?!\s|${ITEM})`, "gm");
const LIST_TITLE = new RegExp(String.raw`^(?!${ITEM})(\w[^*\n]{0,70}):\n(?=${ITEM})`, "gm");
/** As in the unit 10*3/uL, where it must not turn into emphasis and vanish. */
const TIMES_SIGN = /(?<=\w)\*(?=\w)/g;

export function renderMarkdown(text: string): Node[] {
  const tidied = text
    .replace(AFTER_A_LIST, "$1\n\n")
    .replace(LIST_TITLE, "#### $1\n")
    .replace(TIMES_SIGN, "\\*");
  const html = parser.render(tidied).replace(/(?<=<t[hd]) style="[^"]*"/g, "");
  const safe = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: TAGS.split(" "),
    ALLOWED_ATTR: ["start"],
    RETURN_DOM_FRAGMENT: true,
  });
  return [...(safe?.childNodes ?? [])];
}
