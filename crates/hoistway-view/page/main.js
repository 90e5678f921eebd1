// Loads a function, and answers the mouse and the keys.

const scroller = byId("scroller");

/** Adds the indices that drawing needs to a freshly parsed sheet. */
function indexSheet() {
  sheet.nameOf = new Map(sheet.columns.map(({ id, name }) => [id, name]));
  sheet.columns.forEach((column) => (column.stays = []));
  for (const [value, stays] of Object.entries(sheet.stays)) {
    for (const [column, start, end] of stays) {
      sheet.columns[column].stays.push({ value, column, start, end });
    }
  }
  const sections = new Map(sheet.sections);
  Object.assign(sheet, {
    rowOf: new Map(),
    mentions: new Map(),
    loopEdits: new Map(),
    loopsOf: [],
  });
  sheet.rows.forEach((row, index) => {
    sheet.loopsOf.push(row.header ? sections.get(index) : sheet.loopsOf.at(-1));
    sheet.rowOf.set(idOf(row), index);
    for (const name of new Set(textOf(row).match(NAMES))) {
      if (!sheet.mentions.has(name)) sheet.mentions.set(name, []);
      sheet.mentions.get(name).push(index);
    }
    for (const header of sheet.loopsOf[index] ?? []) {
      sheet.loopEdits.set(header, (sheet.loopEdits.get(header) ?? 0) + (row.reason ? 1 : 0));
    }
  });
  sheet.depth = sheet.sections.reduce((most, [, loops]) => Math.max(most, loops?.length ?? 0), 0);
}

function show(number) {
  sheet = JSON.parse(document.querySelectorAll(".sheet")[number].textContent);
  followed = current = null;
  indexSheet();
  layOutChart();
  drawHeading();
  refill(byId("fault"), {}, `The checker rejects this allocation: ${sheet.fault}`);
  byId("fault").hidden = !sheet.fault;
  const width = `calc(var(--listing) + ${sheet.width}px)`;
  Object.assign(byId("sheet").style, { width, height: `${sheet.rows.length * ROW}px` });
  scroller.scrollTo(0, 0);
  update();
}

/** Draws the rows that are in sight. */
function draw() {
  const first = Math.min(Math.floor(scroller.scrollTop / ROW), sheet.rows.length);
  const end = Math.min(first + Math.ceil(scroller.clientHeight / ROW), sheet.rows.length);
  drawListing(first, end);
  drawChart(first, end);
  drawOverview(first, end);
}

function update() {
  document.body.classList.toggle("following", Boolean(followed?.value));
  drawPanel();
  paintOverview();
  draw();
}

function centre(row) {
  scroller.scrollTop = row * ROW - scroller.clientHeight / 2;
}

/** Chooses a row, and brings it into sight with the column that it writes. */
function goTo(index) {
  current = index;
  const [y, row] = [index * ROW - scroller.scrollTop, sheet.rows[index]];
  if (y < 0 || y + ROW > scroller.clientHeight - byId("heading").offsetHeight) centre(index);
  if (row.reason) {
    const room = scroller.clientWidth - byId("listing").offsetWidth;
    scroller.scrollLeft = sheet.columns[Math.max(...touches(row))].x + 2 * COLUMN - room;
  }
  update();
}

function follow(target) {
  followed = target;
  current = null;
  byId("panel").scrollTop = 0;
  update();
}

function followValue(value) {
  // A swap or a borrowed register also moves a value that its row does not name.
  const arrivals = (sheet.stays[value] ?? [])
    .map(([, start]) => (start - 1) / 2)
    .filter(Number.isInteger);
  const rows = [...new Set([...sheet.mentions.get(value), ...arrivals])];
  follow({ value, rows: rows.sort((left, right) => left - right) });
}

/** Goes to the followed row after or before the chosen one, and around at the ends. */
function step(forwards) {
  if (!followed) return;
  const { rows } = followed;
  const from = current ?? scroller.scrollTop / ROW - 0.5;
  if (forwards) goTo(rows.find((row) => row > from) ?? rows[0]);
  else goTo(rows.findLast((row) => row < from) ?? rows.at(-1));
}

const commands = { next: () => step(true), previous: () => step(false), stop: () => follow(null) };

document.addEventListener("click", ({ target }) => {
  const { value, reason, row } =
    target.closest("[data-value], [data-reason], [data-row]")?.dataset ?? {};
  if (value) {
    const isInPanel = target.closest("#panel");
    followValue(value);
    if (isInPanel) goTo(followed.rows[0]);
  } else if (reason) {
    follow({
      reason,
      rows: range(0, sheet.rows.length).filter((it) => sheet.rows[it].reason === reason),
    });
    step(true);
  } else if (row) {
    goTo(Number(row));
  } else {
    commands[target.id]?.();
  }
});

document.addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  if (target.closest("header") || ctrlKey || metaKey || altKey) return;
  commands[{ n: "next", p: "previous", Escape: "stop" }[key]]?.();
});

byId("search").addEventListener("change", ({ target }) => {
  const name = target.value
    .trim()
    .toLowerCase()
    .replace(/^(?=\d)/, "inst");
  const values = ["", "i", "f", "v"].map((letter) => name + letter);
  const value = name[0] === "v" && values.find((each) => sheet.mentions.has(each));
  const row = value ? sheet.mentions.get(value)[0] : sheet.rowOf.get(name);
  target.setCustomValidity(name && row === undefined ? "This function has no such name." : "");
  if (!target.reportValidity() || !name) return;
  if (value) followValue(value);
  goTo(row);
  scroller.focus();
});

for (const type of ["pointerdown", "pointermove"]) {
  byId("overview").addEventListener(type, ({ buttons, offsetY, target }) => {
    if (buttons) centre((offsetY / target.clientHeight) * sheet.rows.length);
  });
}
scroller.addEventListener("scroll", draw);
window.addEventListener("resize", update);

// The functions with the most edits come first.
const options = [...document.querySelectorAll(".summary")]
  .map((element, number) => ({ number, ...JSON.parse(element.textContent) }))
  .sort((left, right) => right.edits - left.edits)
  .map(({ number, name, instructions, edits }) => {
    const text = `${name} — ${counted(instructions, "instruction")}, ${counted(edits, "edit")}`;
    return html("option", { value: number }, text);
  });
refill(byId("functions"), {}, options);
byId("functions").addEventListener("change", ({ target }) => show(target.value));
show(byId("functions").value);
