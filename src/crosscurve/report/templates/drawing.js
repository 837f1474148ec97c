// Draws a chart, as chart.py describes it, into an SVG element of a given width.
const data = JSON.parse(document.getElementById("figures").textContent);
const { ink, muted, grid } = data.colours;
const FONT = "Helvetica, Arial, sans-serif";
const [ABOVE_PANEL, BELOW_PANEL, LINE, NARROWEST_PANEL] = [28, 46, 20, 160];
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

function drawMark(parent, mark, X, Y, box) {
  const style = data.shared[mark.style];
  const xs = mark.x ?? [];
  const along = (values) => xs.map((x, i) => [X(x), Y(values[i])]);
  if (mark.kind === "span") {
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
  add(axes, "path", { d: `M${box.left} ${bottom}H${right}`, stroke: muted });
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
  add(svg, "text", { x: start, y: box.top - 8, "font-size": 12.5 }, shorten(panel.title, right - start + 10, 12.5));
  for (const mark of panel.marks) drawMark(svg, mark, X, Y, box);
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
    else add(svg, "rect", { x: x + 2, y: y - 10, width: 20, height: 11, ...shading(style) });
    add(svg, "text", { x: x + 29, y, "font-size": 12 }, text);
    x += room + 16;
  }
  return y;
}

function drawChart(chart, width, margin = 0) {
  const svg = add(null, "svg", { "font-family": FONT, fill: ink, role: "img", "aria-label": chart.title });
  const background = add(svg, "rect", { x: -margin, y: -margin, fill: "#fff" });
  let top = -3;
  for (const line of wrap(chart.title, width, 14.5, "bold")) {
    add(svg, "text", { y: (top += LINE), "font-size": 14.5, "font-weight": "bold" }, line);
  }
  top = drawLegend(svg, chart, width, top + 3) + 8;

  const yAxes = chart.panels.map((panel) => data.shared[panel.y]);
  const tickWidths = yAxes.flatMap((axis) => axis.ticks.map(([, label]) => measure(label, 11)));
  const left = (yAxes[0].named ? 8 : 26) + Math.min(Math.max(0, ...tickWidths), 110);
  // A tall panel is one of few, and needs more width than one of many small ones.
  const narrowest = yAxes[0].named ? 320 : Math.max(NARROWEST_PANEL, Math.min(chart.height * 1.2, 290));
  const columns = Math.max(1, Math.min(chart.columns, Math.floor(width / narrowest)));
  const cell = { width: width / columns, height: ABOVE_PANEL + chart.height + BELOW_PANEL };
  chart.panels.forEach((panel, index) => {
    const [edge, row] = [(index % columns) * cell.width, Math.floor(index / columns)];
    const corner = { edge, left: edge + left, top: top + row * cell.height + ABOVE_PANEL };
    drawPanel(svg, panel, { ...corner, width: cell.width - left - 14, height: chart.height });
  });

  const height = top + Math.ceil(chart.panels.length / columns) * cell.height - 6;
  const whole = { width: width + 2 * margin, height: height + 2 * margin };
  for (const [key, value] of Object.entries(whole)) [svg, background].forEach((n) => n.setAttribute(key, value));
  svg.setAttribute("viewBox", [-margin, -margin, whole.width, whole.height].join(" "));
  return svg;
}
