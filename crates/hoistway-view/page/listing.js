// The listing: the text of each row, with values and blocks as links.

const NAMES = /\bv\d+[ifv]\b|\bblock\d+/g;
const TOKEN =
  /(\bv\d+[ifv]\b|\bblock\d+|[:@](?:p\d+[ifv]|slot\d+)|:\w+(?:\(\d+\))?|clobbers\(.*?\))/;

function token(text) {
  if (/^v\d/.test(text)) return html("a", ofValue(text), text);
  if (/^block\d/.test(text)) return html("a", { "data-row": sheet.rowOf.get(text) }, text);
  const named = text[0] + (sheet.nameOf.get(text.slice(1)) ?? text.slice(1));
  return text[0] === "@" ? named : html("span", { class: "detail" }, named);
}

/** A row's text, without the number of an instruction. */
function textOf(row) {
  if (row.header || row.text) return row.header ?? row.text.replace(/^\w+: /, "");
  const [from, to] = [row.from[0], row.to[0]].map((column) => sheet.columns[column]?.name);
  const arrow = row.kind === "swap" ? "↔" : "→";
  return [row.kind, row.value ?? "(borrowed)", from, arrow, to].filter(Boolean).join(" ");
}

const codeOf = (text) =>
  html(
    "code",
    {},
    text.split(TOKEN).map((part, index) => (index % 2 ? token(part) : part)),
  );

/** The first word of a block's or an instruction's row. */
const idOf = (row) => (row.header ?? row.text ?? "").match(/^(block|inst)\d+/)?.[0];

function noteOf(row, index) {
  if (row.reason) {
    return html("span", { class: "note", title: sheet.reasons[row.reason] }, row.reason);
  }
  const loops = sheet.loopsOf[index];
  const note = !loops ? "unreachable" : loops.at(-1) === index && `loop, depth ${loops.length}`;
  return row.header && note && html("span", { class: "note" }, note);
}

function rowElement(index) {
  const row = sheet.rows[index];
  const loops = sheet.loopsOf[index];
  const lines = (loops ?? []).map((header) => {
    const title = `The loop at ${idOf(sheet.rows[header])}`;
    return html("a", { "data-row": header, class: header === index ? "opens" : "", title });
  });
  const classes = ["row", kindOf(row), index === current && "current", !loops && "unreachable"];
  const digits = String(sheet.rows.length).length;
  return html(
    "div",
    { class: classes.filter(Boolean).join(" "), style: `top: ${index * ROW}px`, "data-row": index },
    html("span", { class: "gutter", style: `width: ${8 + 6 * sheet.depth}px` }, lines),
    !row.header &&
      html("span", { class: "number", style: `width: ${digits + 1}ch` }, idOf(row)?.slice(4)),
    // No row has room for more, and the panel shows the rest.
    codeOf(
      textOf(row)
        .slice(0, 200)
        .replace(/(?<=.{160}) .*/, " …"),
    ),
    noteOf(row, index),
  );
}

function drawListing(first, end) {
  refill(byId("listing"), {}, range(first, end).map(rowElement));
}
