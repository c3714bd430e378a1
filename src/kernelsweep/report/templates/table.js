// The table of points: sorted by a click, filtered by words, and shown a page at a time.
const PAGE = 25;
const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P"];
const [table, filter, previous, next, shown] = ["table", "filter", "previous", "next", "shown"].map((id) =>
  document.getElementById(id),
);

const bytes = Uint8Array.from(atob(table.dataset.columns), (character) => character.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const columns = await new Response(stream).json();
const order = columns[0].values.map((_, row) => row);
let rows = order;
let first = 0;

function text(column, row) {
  const value = column.values[row];
  if (value === null) return "";
  if (column.texts) return column.texts[value];
  if (column.unit === "×") return `${value.toFixed(value < 100 ? 3 : 0)}×`;
  if (column.unit === "%") return `${value.toFixed(1)}%`;
  if (value > 0 && ["s", "B/s", "/s"].includes(column.unit)) {
    const power = Math.min(Math.max(Math.floor(Math.log10(value) / 3), -3), column.unit === "s" ? 0 : 5);
    return `${(value / 1000 ** power).toPrecision(4)} ${PREFIXES[power + 3]}${column.unit}`;
  }
  return `${value && Math.abs(value) < 1e-3 ? value.toExponential(1) : value} ${column.unit}`.trim();
}

// `name=value` asks for that value of that column, and a bare word for a label that holds it.
function matcher(word) {
  const [name, ...value] = word.split("=");
  const named = value.length && columns.find((column) => column.texts && column.name.toLowerCase() === name);
  const fits = (label) => (named ? label === value.join("=") : label.includes(word));
  const labelled = named ? [named] : columns.filter((column) => column.texts);
  const fitting = labelled.map((column) => column.texts.map((label) => fits(label.toLowerCase())));
  return (row) => labelled.some((column, i) => fitting[i][column.values[row]]);
}

function select() {
  const tests = filter.value.toLowerCase().split(/[\s,]+/).filter(Boolean).map(matcher);
  rows = order.filter((row) => tests.every((test) => test(row)));
  show(0);
}

function show(start) {
  first = start;
  body.replaceChildren();
  for (const row of rows.slice(first, first + PAGE)) {
    const line = body.insertRow();
    for (const column of columns) {
      Object.assign(line.insertCell(), { textContent: text(column, row), className: column.texts ? "" : "number" });
    }
  }
  const last = Math.min(first + PAGE, rows.length);
  const [from, to, all] = [first + 1, last, rows.length].map((count) => count.toLocaleString("en"));
  shown.textContent = rows.length ? `${from} to ${to} of ${all}` : "No point matches";
  previous.disabled = first === 0;
  next.disabled = last === rows.length;
}

function sort(heading, { values }) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of head.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  order.sort((a, b) => (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b]));
  select();
}

const head = table.createTHead().insertRow();
const body = table.createTBody();
for (const column of columns) {
  const heading = head.appendChild(document.createElement("th"));
  heading.className = column.texts ? "" : "number";
  const button = heading.appendChild(document.createElement("button"));
  Object.assign(button, { textContent: column.name, onclick: () => sort(heading, column) });
}
filter.oninput = select;
previous.onclick = () => show(first - PAGE);
next.onclick = () => show(first + PAGE);
filter.parentElement.hidden = false;
show(0);
