// Gives each figure its choosers and its buttons, and draws the view that is chosen.
function append(parent, name, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(name), properties));
}

const optionsAt = (views, level) => [...new Set(views.map((view) => view.choice[level]))];

function setUp(element) {
  const { name } = element.dataset;
  const { choosers, views, start } = data.figures[name];
  const drawing = element.querySelector(".drawing");
  let view = views[start];
  let drawnWidth = 0;

  function draw() {
    drawnWidth = drawing.clientWidth;
    drawing.replaceChildren(drawChart(view.chart, drawnWidth || SLIDE_WIDTH));
  }

  // Each chooser offers what exists under those before it. It keeps its value where it can,
  // and else its place, so that the largest size of one task leads to that of the next.
  function choose(wanted) {
    let left = views;
    selects.forEach((select, level) => {
      const options = optionsAt(left, level);
      const place = options[Math.max(0, Math.min(select.selectedIndex, options.length - 1))];
      const value = options.includes(wanted[level]) ? wanted[level] : place;
      select.replaceChildren(...options.map((text) => new Option(text, text, false, text === value)));
      left = left.filter((candidate) => candidate.choice[level] === value);
    });
    [view] = left;
    element.querySelector(".note").textContent = view.note;
    draw();
  }

  const selects = choosers.map((textContent, level) => {
    const label = Object.assign(document.createElement("label"), { textContent });
    if (optionsAt(views, level).length > 1) element.querySelector(".choosers").append(label);
    return append(label, "select", { onchange: () => choose(selects.map((select) => select.value)) });
  });

  const caption = element.querySelector("figcaption");
  caption.append(" ");
  const buttons = append(caption, "span", { className: "save", textContent: "Save" });
  for (const format of Object.keys(FORMATS)) {
    append(buttons, "button", { textContent: format.toUpperCase(), onclick: () => save(name, view, format) });
  }

  choose(view.choice);
  const redraw = () => drawing.clientWidth === drawnWidth || requestAnimationFrame(draw);
  new ResizeObserver(redraw).observe(drawing);
}

document.querySelectorAll("figure.chart").forEach(setUp);
