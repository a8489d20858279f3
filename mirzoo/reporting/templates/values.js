// The packed table and expression values, and the making of elements. Text only ever enters the page as text.

const payload = JSON.parse(document.getElementById("payload").textContent);
const MISSING_STEP = 65535;

function unpack(text, Type = Float32Array) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}

const columns = payload.columns.map((column) => ({ ...column, numbers: unpack(column.numbers) }));
const columnNamed = new Map(columns.map((column) => [column.name, column]));
const allRows = Array.from({ length: payload.rows }, (_, row) => row);
const views = (payload.values?.views ?? []).map(({ name, low, step, steps }) => ({
  name,
  low: unpack(low),
  step: unpack(step),
  steps: unpack(steps, Uint16Array),
}));

/** One feature's value in each sample, or null if the page does not hold them. */
function profile(view, feature) {
  if (feature >= view.low.length) return null;
  const length = payload.values.samples.length;
  return Array.from(view.steps.subarray(feature * length, (feature + 1) * length), (steps) =>
    steps === MISSING_STEP ? NaN : view.low[feature] + steps * view.step[feature],
  );
}

const whole = (number) => Math.round(number).toLocaleString("en-US");

function formatNumber(number, isRate = false) {
  if (Number.isNaN(number)) return "–";
  if (isRate) return number < 0.001 ? "<0.001" : number > 0.999 ? ">0.999" : number.toFixed(3);
  const isWhole = Math.abs(number) >= 100 || Number.isInteger(number);
  const text = isWhole ? whole(number) : Math.abs(number) < 1e-4 ? number.toExponential(1) : number.toPrecision(3);
  return text.replaceAll("-", "−");
}

const numberAt = (name, row) => columnNamed.get(name)?.numbers[row] ?? NaN;

function textAt(name, row) {
  const column = columnNamed.get(name);
  if (!column) return "";
  return column.texts ? column.texts[column.numbers[row]] : formatNumber(column.numbers[row], column.rate);
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
  node.append(...children.filter((child) => child != null));
  return node;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

