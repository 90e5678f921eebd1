// What all parts share: the state of the page, and ways to make elements. Text reaches the page
// only through `append`, so it is never read as markup.

/** The height of a row in pixels. */
const ROW = 18;
const CLASSES = ["int", "float", "vector"];

/** The function that is shown: a `Sheet` of sheet.rs, with the indices that main.js adds. */
let sheet;
/** What is followed, a value or a reason, with its rows. */
let followed = null;
/** The row that was last chosen. */
let current = null;

const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function refill(element, attributes, ...children) {
  element.replaceChildren();
  fill(element, attributes, children);
}

/** The numbers from `start` up to `end`. */
const range = (start, end) => Array.from({ length: end - start }, (_, index) => start + index);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** The attributes of an element that stands for `value`. Neighbours get far-apart hues. */
const ofValue = (value, classes = "") => ({
  "data-value": value,
  class: `${classes} ${value === followed?.value ? "followed" : ""}`,
  style: `--hue: ${(parseInt(value.slice(1)) * 137.5) % 360}`,
});

const kindOf = (row) => (row.header ? "header" : row.text ? "instruction" : "edit");
