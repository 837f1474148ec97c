// A chart as a file: its points as CSV, or its drawing at a slide's width on any screen.
const [SLIDE_WIDTH, SLIDE_MARGIN, PNG_ZOOM] = [880, 16, 2.5];
const FORMULA = new RegExp(data.csv.formula);

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// A mark's rows of the CSV, from `series` on.
function records(mark) {
  const { label, x = [], y, low, high, count, texts } = mark;
  if (mark.kind !== "cells") {
    return x.map((at, i) => [texts ? `${label}: ${texts[i]}` : label, at, y?.[i], low?.[i], high?.[i], count?.[i]]);
  }
  return [...cellRuns(mark)].map((run) => {
    const numbers = [(run.low + run.high) / 2, (run.from + run.to) / 2, run.low, run.high, run.value];
    return [label, ...numbers.map((number) => +number.toPrecision(6))];
  });
}

function chartCsv(chart) {
  const rows = [data.csv.columns];
  for (const panel of chart.panels) {
    const axis = data.shared[panel.y];
    const names = new Map(axis.named ? axis.ticks : []);
    for (const mark of panel.marks.filter((mark) => mark.label)) {
      for (const [series, x, y, ...more] of records(mark)) rows.push([panel.title, series, x, names.get(y) ?? y, ...more]);
    }
  }
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\n`);
  return new Blob(lines, { type: "text/csv;charset=utf-8" });
}

function svgText(chart) {
  return new XMLSerializer().serializeToString(drawChart(chart, SLIDE_WIDTH, SLIDE_MARGIN));
}

async function chartPng(chart) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svgText(chart))}`;
  await image.decode();
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.width * PNG_ZOOM, image.height * PNG_ZOOM];
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

const FORMATS = {
  svg: (chart) => new Blob([svgText(chart)], { type: "image/svg+xml" }),
  png: chartPng,
  csv: chartCsv,
};

async function save(name, view, format) {
  const words = [name, ...view.choice].join("-").replace(/[^\p{L}\p{N}_]+/gu, "-");
  const link = document.createElement("a");
  link.download = `${[...words].slice(0, 80).join("").replace(/-$/, "")}.${format}`;
  link.href = URL.createObjectURL(await FORMATS[format](view.chart));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
