// The panel on the right: the function's summary or what is followed, and the chosen row in full.

/** The most entries in one list. */
const LISTED = 100;

const heading = (...content) => html("h2", {}, content);
const paragraph = (...content) => html("p", {}, content);
const note = (text) => html("span", { class: "note" }, text);
const item = (attributes, ...content) => html("li", attributes, content);

/** Lists the entries from `start` on, and says how many are left out. */
function list(entries, element, start = 0) {
  const shown = entries.slice(start, start + LISTED).map(element);
  const rest = entries.length - start - shown.length;
  const omitted = (count, which) => count > 0 && item({ class: "detail" }, `${count} ${which}`);
  return html("ul", {}, omitted(start, "earlier"), shown, omitted(rest, "more"));
}

function summary() {
  const edits = sheet.rows.filter((row) => row.reason);
  const kinds = [...Map.groupBy(edits, (row) => row.kind)];
  const reasons = [...Map.groupBy(edits, (row) => row.reason)];
  const loops = [...sheet.loopEdits].sort((left, right) => right[1] - left[1]);
  return [
    heading("Summary"),
    kinds.map(([kind, rows]) => paragraph(counted(rows.length, kind))),
    paragraph(`A frame of ${counted(sheet.frame, "unit")}`),
    sheet.gauges.map(({ name, index, peak }) =>
      paragraph(`${counted(sheet.registers[index], `${name} register`)}, up to ${peak} live`),
    ),
    reasons.length > 0 && heading("Edits by reason"),
    list(
      reasons.sort((left, right) => right[1].length - left[1].length),
      ([reason, rows]) =>
        item(
          { title: sheet.reasons[reason] },
          html("a", { "data-reason": reason }, reason),
          note(rows.length),
        ),
    ),
    byId("legend").content.cloneNode(true),
    loops.length > 0 && heading("Loops"),
    list(loops, ([row, count]) =>
      item(
        { "data-row": row },
        codeOf(idOf(sheet.rows[row])),
        note(`depth ${sheet.loopsOf[row].length}, ${counted(count, "edit")}`),
      ),
    ),
  ];
}

/** What a row does with the followed value, or the edit that it is. */
function event(index) {
  const row = sheet.rows[index];
  const attributes = { "data-row": index, class: index === current ? "current" : "" };
  if (row.reason) {
    const text = followed.value ? textOf(row).replace(`${followed.value} `, "") : textOf(row);
    return item(attributes, codeOf(text), followed.value && note(row.reason));
  }
  const operand = row.text?.match(new RegExp(`(def )?\\b${followed.value}\\b[^@ ,]*@(\\w+)`));
  const action =
    operand && `${operand[1] ? "defined in" : "read from"} ${sheet.nameOf.get(operand[2])}`;
  return item(
    attributes,
    html("code", {}, action ?? (row.header ? "parameter" : "passed on")),
    note(idOf(row)),
  );
}

/** Links to the values that a branch turns into the followed one, or the reverse. */
function relatives(words, own) {
  const pairs = sheet.passes.filter((pair) => pair[own] === followed.value);
  const values = pairs
    .slice(0, LISTED)
    .map((pair) => pair[1 - own])
    .join(" ");
  return values && paragraph(words, codeOf(values), pairs.length > LISTED && " …");
}

function trail() {
  const { value, reason, rows } = followed;
  const button = (id, text, key) => html("button", { id, title: `Key: ${key}` }, text);
  return [
    heading("Following ", value ? codeOf(value) : `the reason “${reason}”`),
    reason
      ? paragraph(sheet.reasons[reason])
      : [relatives("Comes from ", 1), relatives("Becomes ", 0)],
    paragraph(
      button("previous", "Previous", "p"),
      button("next", "Next", "n"),
      button("stop", "Stop", "Escape"),
    ),
    list(rows, event, Math.max(0, rows.indexOf(current) - 20)),
  ];
}

function chosenRow() {
  const row = sheet.rows[current];
  const entries =
    row.header && idOf(row) && sheet.mentions.get(idOf(row)).filter((it) => sheet.rows[it].text);
  return [
    heading(idOf(row) ?? (row.reason ? `Reason: ${row.reason}` : "Edge")),
    paragraph(codeOf(textOf(row))),
    row.reason && paragraph(sheet.reasons[row.reason]),
    entries &&
      list(entries, (index) =>
        item({ "data-row": index }, `entered from ${idOf(sheet.rows[index])}`),
      ),
  ];
}

function drawPanel() {
  const chosen = current !== null && chosenRow();
  // A trail stays on top, so that its buttons keep their place.
  refill(byId("panel"), {}, followed ? [trail(), chosen] : [chosen, summary()]);
}
