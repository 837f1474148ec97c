// Draws a chart, as chart.py describes it, into an SVG element of a given width.
const data = JSON.parse(document.getElementById("figures").textContent);
const { ink, muted, grid } = data.colours;
const FONT = "Helvetica, Arial, sans-serif";
const [ABOVE_PANEL, BELOW_PANEL, LINE, NARROWEST_PANEL] = [28, 46, 20, 160];
const [BESIDE_BARE, TEXT_SIZE, TEXT_ROOM] = [12, 11, 4];
const ruler = document.createElement("canvas").getContext("2d");

function add(parent, name, attributes = {}, content = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  // Control characters would make a saved file invalid XML.
  node.textContent = String(content).replace(/[\x00-\x1f]+/g, " ");
  parent?.append(node);
  return node;
}

function measure(text, size, weight = "normal") {
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

// The middle goes, since long labels often differ only at the end.
function shorten(text, room, ...font) {
  const letters = [...text];
  for (let keep = Math.min(letters.length >> 1, 80); keep && measure(text, ...font) > room; keep--) {
    text = [...letters.slice(0, keep), "…", ...letters.slice(-keep)].join("");
  }
  return text;
}

function wrap(text, room, ...font) {
  const lines = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    const joins = lines.length === 3 || (lines.length && measure(longer, ...font) <= room);
    if (joins) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines.map((line) => shorten(line, room, ...font));
}

function scale(axis, from, to) {
  const place = axis.log ? Math.log : (value) => value;
  const [low, high] = [place(axis.low), place(axis.high)];
  return (value) => +(from + ((place(value) - low) / (high - low)) * (to - from)).toFixed(2);
}

const isLine = (mark) => mark.kind === "line" && "y" in mark;
const isArrow = (mark) => mark.kind === "arrows" || mark.kind === "links";
const shading = (style) => ({ fill: style.colour, opacity: style.shade });

function drawLine(parent, style, points, markerPoints = points) {
  const { colour, width, dash, marker, size, hollow } = style;
  if (width) {
    const stroke = { stroke: colour, "stroke-width": width, "stroke-dasharray": dash.join(" ") || "none" };
    add(parent, "polyline", { points: points.join(" "), fill: "none", "stroke-linejoin": "round", ...stroke });
  }
  const paint = hollow ? { fill: "#fff", stroke: colour } : { fill: colour };
  const r = marker === "diamond" ? size * 0.7 : size / 2;
  for (const [x, y] of marker ? markerPoints : []) {
    if (marker === "circle") add(parent, "circle", { cx: x, cy: y, r, ...paint });
    else if (marker === "square") add(parent, "rect", { x: x - r, y: y - r, width: size, height: size, ...paint });
    else add(parent, "path", { d: `M${x} ${y - r}l${r} ${r} ${-r} ${r} ${-r} ${-r}z`, ...paint });
  }
}

// The runs of cells that are not blank, each from `low` to `high` along x and `from` to `to` along y.
function* cellRuns({ runs, x, y }) {
  const columns = runs[0].reduce((sum, part, i) => sum + (i % 2) * part, 0);
  const between = ([first, last], share) => first + (last - first) * share;
  for (const [row, parts] of runs.entries()) {
    const [from, to] = [row, row + 1].map((edge) => between(y, edge / runs.length));
    for (let i = 0, start = 0; i < parts.length; start += parts[i + 1], i += 2) {
      const [low, high] = [start, start + parts[i + 1]].map((edge) => between(x, edge / columns));
      if (parts[i]) yield { value: parts[i] / data.shades, low, high, from, to };
    }
  }
}

function drawCells(parent, mark, style, X, Y) {
  const outline = ({ low, high, from, to }) => `M${X(low)} ${Y(from)}H${X(high)}V${Y(to)}H${X(low)}z`;
  const paths = new Map();
  for (const run of cellRuns(mark)) paths.set(run.value, (paths.get(run.value) ?? "") + outline(run));
  const group = add(parent, "g", { fill: style.colour, "shape-rendering": "crispEdges" });
  for (const [value, d] of paths) add(group, "path", { d, opacity: style.shade * value });
  const [[low, high], [from, to]] = [mark.x, mark.y];
  add(group, "path", { d: outline({ low, high, from, to }), fill: "none", stroke: grid });
}

// A mark's texts, each with its place and half the width and height of its box.
function textBoxes(mark, X, Y) {
  return (mark.texts ?? []).map((whole, i) => {
    const text = shorten(whole, 140, TEXT_SIZE);
    const half = [measure(text, TEXT_SIZE) / 2 + TEXT_ROOM, TEXT_SIZE / 2 + TEXT_ROOM];
    return { text, x: X(mark.x[i]), y: Y(mark.y[i]), half };
  });
}

function drawTexts(parent, boxes, { colour, hollow }) {
  for (const { text, x, y, half: [w, h] } of boxes) {
    const box = { x: x - w, y: y - h, width: 2 * w, height: 2 * h, rx: TEXT_ROOM };
    if (hollow) add(parent, "rect", { ...box, fill: "#fff", stroke: colour });
    add(parent, "text", { x, y: y + 4, "font-size": TEXT_SIZE, fill: colour, "text-anchor": "middle" }, text);
  }
}

function drawArrow(parent, style, tail, head, boxes, pointed) {
  const length = Math.hypot(head[0] - tail[0], head[1] - tail[1]) || 1;
  const [dx, dy] = [0, 1].map((i) => (head[i] - tail[i]) / length);
  const short = ([x, y]) => {
    const half = boxes.find((box) => box.x === x && box.y === y)?.half;
    return half ? Math.min(half[0] / Math.abs(dx), half[1] / Math.abs(dy)) + 1 : style.size / 2;
  };
  const at = (along, aside = 0) => [tail[0] + along * dx - aside * dy, tail[1] + along * dy + aside * dx];
  const tip = length - short(head);
  drawLine(parent, style, [at(short(tail)), at(pointed ? tip - 7 : tip)], []);
  if (pointed) add(parent, "polygon", { points: [at(tip), at(tip - 8, 3.5), at(tip - 8, -3.5)].join(" "), fill: style.colour });
}

function drawMark(parent, mark, X, Y, box, boxes) {
  const style = data.shared[mark.style];
  const xs = mark.x ?? [];
  const along = (values) => xs.map((x, i) => [X(x), Y(values[i])]);
  if (mark.kind === "cells") drawCells(parent, mark, style, X, Y);
  else if (mark.kind === "text") drawTexts(parent, textBoxes(mark, X, Y), style);
  else if (isArrow(mark)) {
    const ends = along(mark.y);
    for (let i = 0; i < ends.length; i += 2) drawArrow(parent, style, ends[i], ends[i + 1], boxes, mark.kind === "arrows");
  } else if (mark.kind === "span") {
    const [from, to] = xs.map(X);
    add(parent, "rect", { x: from, y: box.top, width: to - from, height: box.height, ...shading(style) });
  } else if (mark.kind === "bars") {
    const width = (X(1) - X(0)) * (0.9 / xs.length);
    along(mark.y).forEach(([x, y], i) => {
      add(parent, "rect", { x: x - width / 2, y, width, height: Y(0) - y, ...shading(style) });
      const label = { x, y: y - 3, "font-size": 9, fill: muted, "text-anchor": "middle" };
      if (mark.count[i] && measure(mark.count[i], 9) <= width + 2) add(parent, "text", label, mark.count[i]);
    });
  } else {
    if (mark.low) {
      const outline = [...along(mark.low), ...along(mark.high).reverse()].join(" ");
      add(parent, "polygon", { points: outline, stroke: style.colour, ...shading(style) });
    }
    if (mark.y) drawLine(parent, style, along(mark.y));
  }
}

function drawPanel(svg, panel, box) {
  const [xAxis, yAxis] = [data.shared[panel.x], data.shared[panel.y]];
  const [right, bottom] = [box.left + box.width, box.top + box.height];
  const [X, Y] = [scale(xAxis, box.left, right), scale(yAxis, bottom, box.top)];
  const axes = add(svg, "g", { fill: muted, "font-size": 11, "text-anchor": "middle" });
  for (const [value, label] of yAxis.ticks) {
    add(axes, "path", { d: `M${box.left} ${Y(value)}H${right}`, stroke: grid });
    add(axes, "text", { x: box.left - 6, y: Y(value) + 4, "text-anchor": "end" }, shorten(label, 110, 11));
  }
  if (!xAxis.bare) add(axes, "path", { d: `M${box.left} ${bottom}H${right}`, stroke: muted });
  let free = -Infinity;
  for (const [value, label] of xAxis.ticks) {
    const [x, half] = [X(value), measure(label, 11) / 2];
    add(axes, "path", { d: `M${x} ${bottom}v4`, stroke: muted });
    if (x - half < free) continue;
    add(axes, "text", { x, y: bottom + 16 }, label);
    free = x + half + 4;
  }
  add(axes, "text", { x: box.left + box.width / 2, y: bottom + 33 }, xAxis.label);
  add(axes, "text", { transform: `translate(${box.edge + 11} ${box.top + box.height / 2}) rotate(-90)` }, yAxis.label);
  const start = measure(panel.title, 12.5) > box.width ? box.edge : box.left;
  add(svg, "text", { x: start, y: box.top - 8, "font-size": 12.5 }, shorten(panel.title, box.end - start, 12.5));
  const boxes = panel.marks.flatMap((mark) => textBoxes(mark, X, Y));
  for (const mark of panel.marks) drawMark(svg, mark, X, Y, box, boxes);
}

// Returns how far down the legend reaches.
function drawLegend(svg, chart, width, y) {
  const marks = chart.panels.flatMap((panel) => panel.marks).filter((mark) => mark.label);
  const entries = new Map(marks.sort((a, b) => isLine(b) - isLine(a)).map((mark) => [mark.label, mark]));
  let x = Infinity;
  for (const [label, mark] of entries) {
    const [text, style] = [shorten(label, Math.min(width - 32, 320), 12), data.shared[mark.style]];
    const room = 30 + measure(text, 12);
    if (x + room > width) [x, y] = [0, y + LINE];
    if (isLine(mark)) drawLine(svg, style, [[x, y - 4], [x + 24, y - 4]], [[x + 12, y - 4]]);
    else if (isArrow(mark)) drawLine(svg, style, [[x, y - 4], [x + 24, y - 4]], []);
    else {
      const paint = mark.kind === "text" ? { fill: "#fff", stroke: style.colour } : shading(style);
      add(svg, "rect", { x: x + 2, y: y - 10, width: 20, height: 11, ...paint });
    }
    add(svg, "text", { x: x + 29, y, "font-size": 12 }, text);
    x += room + 16;
  }
  return y;
}

function drawChart(chart, width, margin = 0) {
  width = Math.max(width, chart.least_width);
  const svg = add(null, "svg", { "font-family": FONT, fill: ink, role: "img", "aria-label": chart.title });
  const background = add(svg, "rect", { x: -margin, y: -margin, fill: "#fff" });
  let top = -3;
  for (const line of wrap(chart.title, width, 14.5, "bold")) {
    add(svg, "text", { y: (top += LINE), "font-size": 14.5, "font-weight": "bold" }, line);
  }
  top = drawLegend(svg, chart, width, top + 3) + 8;

  const yAxes = chart.panels.map((panel) => data.shared[panel.y]);
  const tickWidths = yAxes.flatMap((axis) => axis.ticks.map(([, label]) => measure(label, 11)));
  const bare = (side) => chart.panels.every((panel) => data.shared[panel[side]].bare);
  const left = bare("y") ? 1 : (yAxes[0].named ? 8 : 26) + Math.min(Math.max(0, ...tickWidths), 110);
  // A tall panel is one of few, and needs more width than one of many small ones.
  const oblong = yAxes[0].named ? 320 : Math.max(NARROWEST_PANEL, Math.min(chart.height * 1.2, 290));
  const narrowest = chart.square ? left + 14 + 0.75 * chart.height : oblong;
  const columns = Math.max(1, Math.min(chart.columns, Math.floor(width / narrowest)));
  const plot = { width: width / columns - left - 14, height: chart.height };
  if (chart.square) plot.width = plot.height = Math.min(plot.width, plot.height);
  const cell = { width: width / columns, height: ABOVE_PANEL + plot.height + (bare("x") ? BESIDE_BARE : BELOW_PANEL) };
  chart.panels.forEach((panel, index) => {
    const [edge, row] = [(index % columns) * cell.width, Math.floor(index / columns)];
    const corner = { edge, end: edge + cell.width - 4, left: edge + left, top: top + row * cell.height + ABOVE_PANEL };
    drawPanel(svg, panel, { ...corner, ...plot });
  });

  const height = top + Math.ceil(chart.panels.length / columns) * cell.height - 6;
  const whole = { width: width + 2 * margin, height: height + 2 * margin };
  for (const [key, value] of Object.entries(whole)) [svg, background].forEach((n) => n.setAttribute(key, value));
  svg.setAttribute("viewBox", [-margin, -margin, whole.width, whole.height].join(" "));
  return svg;
}
