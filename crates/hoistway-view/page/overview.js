// The strip on the left: the whole function, with its pressure, its edits and what is followed.

/** Calls `paint` with the rows that each line of pixels stands for. */
function eachLine(height, paint) {
  const scale = sheet.rows.length / height;
  for (let y = 0; y < height; y++) {
    const first = Math.floor(y * scale);
    paint(y, range(first, Math.max(first + 1, Math.floor((y + 1) * scale))));
  }
}

/** Paints what does not change with scrolling, and keeps it. */
function paintOverview() {
  const canvas = byId("overview");
  const [width, height] = [canvas.clientWidth, Math.max(canvas.clientHeight, 1)];
  const context = Object.assign(canvas, { width, height }).getContext("2d", {
    willReadFrequently: true,
  });
  const load = (live, index) => live / Math.max(sheet.registers[index], 1);
  const peak = Math.max(1, ...sheet.gauges.map((gauge) => load(gauge.peak, gauge.index)));
  const marked = new Set(followed?.rows);
  const line = (colour, x, y, length) =>
    Object.assign(context, { fillStyle: colour }).fillRect(x, y, length, 1);
  eachLine(height, (y, rows) => {
    const most = (measure) => rows.reduce((most, row) => Math.max(most, measure(row)), 0);
    const pressure = most((row) => Math.max(...sheet.pressure[row].map(load)));
    const edits = rows.filter((row) => sheet.rows[row].reason).length / rows.length;
    line("#5b6ee1", 0, y, Math.min(6, 2 * most((row) => sheet.loopsOf[row]?.length ?? 0)));
    line(pressure > 1 ? "#f5a39c" : "#c5ccd8", 7, y, (28 * pressure) / peak);
    line("#e8a317", width, y, -Math.ceil(12 * edits));
    if (rows.some((row) => marked.has(row))) line("#1c2330", width, y, -20);
  });
  sheet.overview = context.getImageData(0, 0, width, height);
}

function drawOverview(first, end) {
  const canvas = byId("overview");
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "#2743c422" });
  const scale = canvas.height / sheet.rows.length;
  const box = [0.5, first * scale, canvas.width - 1, Math.max(4, (end - first) * scale)];
  context.putImageData(sheet.overview, 0, 0);
  context.fillRect(...box);
  Object.assign(context, { strokeStyle: "#2743c4" }).strokeRect(...box);
}
