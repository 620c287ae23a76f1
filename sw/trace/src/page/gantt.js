// The interactive timeline. Names reach the page only as text nodes and canvas text.

const LEFT = 76, RIGHT = 8, AXIS = 26, ROW_PITCH = 40, ROW_HEIGHT = 32;
const MIN_BAR_WIDTH = 2, MIN_LABEL_WIDTH = 44, MIN_VIEW_NS = 20, MAX_LEGEND = 30;
const DRIVING = "driving an accelerator";

const [canvas, tooltip, legend, colouring, reset] =
  ["gantt", "tooltip", "legend", "colouring", "reset"].map((id) => document.getElementById(id));
const pen = canvas.getContext("2d");

const [{ makespan, names, palette, overhead }, rows] = await unpack(canvas.dataset.trace);
const lanes = rows.flatMap(([unit, own], row) => own.map((lane, index) => {
  const height = ROW_HEIGHT / own.length;
  let stop = 0;
  const stops = lane.gap.map((gap, bar) => (stop += gap + lane.length[bar]));
  const starts = stops.map((stop, bar) => stop - lane.length[bar]);
  return { ...lane, unit, starts, stops, height, top: rowTop(row) + index * height };
}));

let view = { from: 0, span: makespan };
let hovered = null;
let frame = 0;

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function rowTop(row) {
  return AXIS + row * ROW_PITCH + (ROW_PITCH - ROW_HEIGHT) / 2;
}

const plotWidth = () => Math.max(1, canvas.clientWidth - LEFT - RIGHT);
const timeAt = (x) => view.from + ((x - LEFT) / plotWidth()) * view.span;
const colour = (index) => (index === null ? overhead : palette[index % palette.length]);
const taskName = (lane, bar) => names.task[lane.task[bar]] ?? DRIVING;

/** A time in the unit that suits `reference`, to the nearest `step` or finer. */
function duration(ns, reference = ns, step = Math.max(1, ns / 100)) {
  const [scale, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([scale]) => reference >= scale) ?? [1, "ns"];
  return `${(ns / scale).toFixed(Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-9)))} ${unit}`;
}

/** The first of a lane's bars that stops at `time` or later. */
function firstAfter(lane, time) {
  let [low, high] = [0, lane.stops.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lane.stops[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Drawing

function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function draw() {
  const height = AXIS + rows.length * ROW_PITCH;
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  pen.font = `12px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  drawAxes(height, (name) => style.getPropertyValue(`--${name}`));

  pen.translate(LEFT, 0);
  pen.textAlign = "left";
  pen.strokeStyle = style.color;
  lanes.forEach(drawLane);
}

function drawAxes(height, theme) {
  const rough = Math.max(1, (view.span * 110) / plotWidth());
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(view.from / step);
  pen.textAlign = "left";
  for (let count = 0; count <= view.span / step; count++) {
    const time = (first + count) * step;
    const x = LEFT + ((time - view.from) / view.span) * plotWidth();
    const text = duration(time, view.from + view.span, step);
    pen.fillStyle = theme("rule");
    pen.fillRect(Math.round(x), 4, 1, height);
    pen.fillStyle = theme("muted");
    if (x + 5 + pen.measureText(text).width < canvas.clientWidth) pen.fillText(text, x + 5, 12);
  }
  rows.forEach(([unit], row) => {
    pen.fillStyle = theme("track");
    pen.fillRect(LEFT, rowTop(row), plotWidth(), ROW_HEIGHT);
    pen.fillStyle = theme("ink");
    pen.fillText(fit(unit, LEFT - 8), 0, rowTop(row) + ROW_HEIGHT / 2);
  });
}

/** Bars too narrow to draw shade the pixels that they fall in, by how much of each they cover. */
function drawLane(lane) {
  const width = plotWidth(), end = view.from + view.span, keys = lane[colouring.value];
  const xOf = (time) => Math.min(width, Math.max(0, ((time - view.from) / view.span) * width));
  const covered = new Float32Array(width + 1), widest = new Float32Array(width + 1), owner = [];

  for (let bar = firstAfter(lane, view.from); lane.starts[bar] <= end; bar++) {
    const left = xOf(lane.starts[bar]), right = xOf(lane.stops[bar]);
    if (right - left < MIN_BAR_WIDTH) {
      for (let x = Math.floor(left); x < right; x++) {
        const part = Math.min(right, x + 1) - Math.max(left, x);
        covered[x] += part;
        if (part > widest[x]) [widest[x], owner[x]] = [part, bar];
      }
      continue;
    }
    pen.fillStyle = colour(keys[bar]);
    pen.fillRect(left, lane.top, right - left - 0.5, lane.height - 0.5);
    if (right - left >= MIN_LABEL_WIDTH && lane.height >= 14) {
      pen.fillStyle = "#fff";
      pen.fillText(fit(taskName(lane, bar), right - left - 10), left + 5, lane.top + lane.height / 2);
    }
  }
  owner.forEach((bar, x) => {
    pen.globalAlpha = Math.min(1, 0.25 + covered[x]);
    pen.fillStyle = colour(keys[bar]);
    pen.fillRect(x, lane.top, 1, lane.height - 0.5);
  });
  pen.globalAlpha = 1;
  if (hovered?.lane === lane) {
    const left = xOf(lane.starts[hovered.bar]);
    pen.strokeRect(left, lane.top, xOf(lane.stops[hovered.bar]) - left, lane.height);
  }
}

function fit(text, width) {
  const room = Math.floor((text.length * width) / pen.measureText(text).width);
  return room < text.length ? `${text.slice(0, Math.max(0, room - 2))}…` : text;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function drawLegend() {
  const entries = (names[colouring.value] ?? []).slice(0, MAX_LEGEND).map((name, index) => [name, index]);
  if (lanes.some((lane) => lane.task.includes(null))) entries.push([DRIVING, null]);
  legend.replaceChildren(...entries.map(([name, index]) => {
    const key = element("i");
    key.className = "key";
    key.style.background = colour(index);
    return element("li", key, name);
  }));
}

// Hovering

/** The bar under a point, or else one within a few pixels of it. */
function barAt(x, y) {
  const lane = lanes.find(({ top, height }) => y >= top && y < top + height);
  if (!lane || x < LEFT) return null;
  const time = timeAt(x), next = firstAfter(lane, time);
  const [after, before] = [lane.starts[next] - time, time - lane.stops[next - 1]];
  const [bar, distance] = before < after || Number.isNaN(after) ? [next - 1, before] : [next, after];
  return distance <= timeAt(x + 3) - time ? { lane, bar } : null;
}

function describe({ lane, bar }) {
  const known = (value, show) => (value === null ? null : show(value));
  const facts = {
    Application: known(lane.app[bar], (app) => `${names.app[app]} (id ${lane.instance[bar]})`),
    Task: lane.id[bar],
    Unit: lane.unit,
    Start: duration(lane.starts[bar], lane.starts[bar], Math.max(1, view.span / 1e4)),
    Duration: duration(lane.length[bar]),
    Waited: known(lane.wait[bar], duration),
    Copying: known(lane.copy[bar], duration),
    Job: lane.merged[bar] > 1 ? `${lane.merged[bar]} tasks` : null,
  };
  const shown = Object.entries(facts).filter(([, value]) => value !== null);
  const list = shown.flatMap(([name, value]) => [element("dt", name), element("dd", value)]);
  return [element("b", taskName(lane, bar)), element("dl", ...list)];
}

function hover(found, event) {
  hovered = found;
  tooltip.hidden = !found;
  if (found) {
    tooltip.replaceChildren(...describe(found));
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 24))}px`;
    tooltip.style.top = `${Math.min(event.clientY + 18, innerHeight - tooltip.offsetHeight - 8)}px`;
  }
  redraw();
}

// Zooming and moving

function show(from, span) {
  view = { from: Math.max(0, Math.min(from, makespan - span)), span };
  hover(null);
}

function zoom(factor, around = view.from + view.span / 2) {
  const span = Math.min(makespan, Math.max(MIN_VIEW_NS, view.span * factor));
  show(around - ((around - view.from) * span) / view.span, span);
}

const move = (pixels) => show(timeAt(LEFT + pixels), view.span);
const showAll = () => show(0, makespan);
const KEYS = {
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
  "-": () => zoom(2),
  ArrowLeft: () => move(-100),
  ArrowRight: () => move(100),
};

let grabbedAt = 0;
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  grabbedAt = event.clientX;
});
canvas.addEventListener("pointermove", (event) => {
  if (canvas.hasPointerCapture(event.pointerId)) move(grabbedAt - event.clientX);
  else hover(barAt(event.offsetX, event.offsetY), event);
  grabbedAt = event.clientX;
});
canvas.addEventListener("pointerleave", () => hover(null));
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(event.deltaY / 300), timeAt(event.offsetX));
  move(event.deltaX);
}, { passive: false });
canvas.addEventListener("keydown", (event) => KEYS[event.key]?.());
canvas.addEventListener("dblclick", showAll);
reset.addEventListener("click", showAll);
colouring.addEventListener("change", () => {
  drawLegend();
  redraw();
});
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

drawLegend();
draw();
