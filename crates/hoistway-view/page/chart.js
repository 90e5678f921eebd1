// The chart beside the listing: pressure, then a column for each register and slot. Only what is in
// sight is drawn.

const COLUMN = 16;
const GAP = 10;
const GAUGE = 44;

/** Gives each class with values a gauge, and each column the `x` of its middle. */
function layOutChart() {
  const peak = (index) => sheet.pressure.reduce((most, live) => Math.max(most, live[index]), 0);
  sheet.gauges = CLASSES.map((name, index) => ({ name, index, peak: peak(index) }))
    .filter((gauge) => gauge.peak > 0)
    .map((gauge, place) => ({ ...gauge, x: 4 + place * (GAUGE + 4) }));
  let x = sheet.gauges.length * (GAUGE + 4);
  sheet.columns.forEach((column, index) => {
    column.opensGroup = column.class !== sheet.columns[index - 1]?.class;
    x += COLUMN + (column.opensGroup ? GAP : 0);
    column.x = x - COLUMN / 2;
  });
  sheet.width = x + GAP;
}

const upright = (x, y, attributes, text) =>
  svg("text", { ...attributes, transform: `translate(${x + 3.5} ${y}) rotate(-90)` }, text);

function drawHeading() {
  const gauges = sheet.gauges.map(({ x, name }) => [
    svg("text", { x, y: 38 }, "live"),
    svg("text", { x, y: 51 }, name),
  ]);
  const names = sheet.columns.map(({ x, name }) => upright(x, 52, {}, name));
  refill(
    byId("heading"),
    { style: `width: calc(var(--listing) + ${sheet.width}px)` },
    html("div", {}, "Instructions, and the edits between them"),
    svg("svg", { width: sheet.width, height: 56 }, gauges, names),
  );
}

function band(index) {
  const classes = `${kindOf(sheet.rows[index])} ${index === current ? "current" : ""}`;
  const box = { x: -1, y: index * ROW + 0.5, width: sheet.width + 2, height: ROW - 1 };
  return svg("rect", { ...box, class: classes, "data-row": index });
}

function gauge(row, { x, index, peak }) {
  const [live, registers] = [sheet.pressure[row][index], sheet.registers[index]];
  const width = (GAUGE * live) / Math.max(peak, registers);
  const classes = live > registers ? "pressure over" : "pressure";
  return [
    svg("rect", { x, y: row * ROW, width, height: ROW, class: classes, "data-row": row }),
    live > 0 && svg("text", { x: x + 2, y: row * ROW + 13 }, live),
  ];
}

/** A stay's bar, cut to the rows in sight. Its name goes on the first stretch without marks. */
function bar({ value, column, start, end }, first, last) {
  const { x, name } = sheet.columns[column];
  const [top, bottom] = [Math.max(start / 2, first - 1), Math.min(end / 2, last + 1)];
  const box = { x: x - 7, y: top * ROW, width: 14, height: (bottom - top) * ROW, rx: 3 };
  const firstWhole = Math.ceil(byId("scroller").scrollTop / ROW);
  const length = Math.ceil((value.length * 6) / ROW);
  const isClear = (row) => !isMarked(sheet.rows[row], column);
  const clear = range(
    Math.max(Math.ceil(top), firstWhole),
    Math.min(Math.floor(bottom), last),
  ).find(
    (row) => row + length <= Math.min(bottom, last) && range(row, row + length).every(isClear),
  );
  const label = { ...ofValue(value, "label"), "text-anchor": "middle" };
  return [
    svg("rect", { ...box, ...ofValue(value, "stay") }, svg("title", {}, `${value} in ${name}`)),
    clear !== undefined && upright(x, (clear + length / 2) * ROW, label, value),
  ];
}

/** The columns that a row reads or writes. */
const touches = (row) => [row.uses, row.defs, row.from, row.to].flatMap((columns) => columns ?? []);

/** Whether a row has a dot in a column, or an arrow across it. */
function isMarked(row, column) {
  const columns = touches(row);
  if (!row.reason) return columns.includes(column);
  return Math.min(...columns) <= column && column <= Math.max(...columns);
}

function marks(index) {
  const row = sheet.rows[index];
  const y = (index + 0.5) * ROW;
  const x = (column) => sheet.columns[column].x;
  const dot = (classes, r) => (column) =>
    svg("circle", { cx: x(column), cy: y, r, class: classes });
  const cross = (column) =>
    svg("path", { d: `M${x(column) - 3} ${y - 3}l6 6m0-6-6 6`, class: "clobber" });
  if (row.header) return [];
  if (row.text) {
    const { uses, defs, clobbers = [] } = row;
    return [clobbers.map(cross), uses.map(dot("use", 4)), defs.map(dot("def", 2.7))];
  }
  const classes = row.value && row.value === followed?.value ? "copy followed" : "copy";
  const arrow = (from, to) => svg("path", { d: `M${x(from)} ${y}H${x(to)}`, class: classes });
  return row.to.map((to, place) =>
    place in row.from ? arrow(row.from[place], to) : dot("def", 2.7)(to),
  );
}

function drawChart(first, end) {
  const { scrollLeft, clientWidth } = byId("scroller");
  const inSight = ({ x }) => x > scrollLeft - COLUMN && x < scrollLeft + clientWidth;
  const stays = sheet.columns
    .filter(inSight)
    .flatMap((column) =>
      column.stays.filter((stay) => stay.end > 2 * first && stay.start < 2 * end),
    );
  const [top, height, rows] = [first * ROW, (end - first) * ROW, range(first, end)];
  const rule = ({ x }) =>
    svg("path", { d: `M${x - (COLUMN + GAP) / 2} ${top}v${height}`, class: "rule" });
  refill(
    byId("chart"),
    {
      width: sheet.width,
      height,
      viewBox: `0 ${top} ${sheet.width} ${height}`,
      style: `top: ${top}px`,
    },
    rows.map(band),
    sheet.columns.filter((column) => column.opensGroup).map(rule),
    rows.map((row) => sheet.gauges.map((each) => gauge(row, each))),
    stays.map((stay) => bar(stay, first, end)),
    rows.map(marks),
  );
}
