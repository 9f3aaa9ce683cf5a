// Saving the table or the figure that is on show, with the models that the reader chose.

const shownIn = (section, selector) => section.querySelector(`.view:not([hidden]) ${selector}`);

function save(section, suffix, text) {
  const view = section.querySelector(".view:not([hidden])").dataset.for;
  const choice = section.querySelector(".menu:not([hidden]) select")?.value;
  const name = ["uwabench", section.dataset.suite, view, choice].filter(Boolean).join("-");
  const link = document.createElement("a");
  link.download = `${name.replace(/[^\w-]+/g, "-")}.${suffix}`;
  link.href = URL.createObjectURL(new Blob([text]));
  link.click();
  URL.revokeObjectURL(link.href);
}

// An apostrophe goes before any text that a spreadsheet would take for a formula.
function csvField(text) {
  const isNumber = /^[+-]?[\d.,]*%?$/.test(text);
  const inert = !isNumber && /^[=+\-@]/.test(text) ? `'${text}` : text;
  return text === "-" ? "" : `"${inert.replaceAll('"', '""')}"`;
}

function downloadTable(section) {
  const table = shownIn(section, "table");
  const texts = (row) =>
    [...row.cells].map((cell) =>
      (cell.scope === "row" && row.dataset.model) || cell.textContent.trim(),
    );
  const hasLeagues = Boolean(table.querySelector(".league"));
  const lines = [[...texts(table.tHead.rows[0]), ...(hasLeagues ? ["Group", "Data"] : [])]];
  const kinds = shownIn(section, "[data-kinds]")?.dataset.kinds ?? section.dataset.kinds;
  for (const row of table.querySelectorAll("tbody tr:not(.league, [hidden])")) {
    const league = row.parentNode.querySelector(".league")?.textContent;
    lines.push([...texts(row), ...(hasLeagues ? [league, kinds] : [])]);
  }
  save(section, "csv", lines.map((line) => `${line.map(csvField).join(",")}\n`).join(""));
}

// The panels in rows of three, then the legend and the caption.
function downloadFigure(section) {
  const plots = [...shownIn(section, ".panels").querySelectorAll(":scope > :not([hidden]) > svg")];
  const keys = section.querySelectorAll('.legend [aria-pressed="true"]:not([hidden])');
  const { width, height } = plots[0].viewBox.baseVal;
  const sheet = plots[0].cloneNode(false);
  const place = (element, x, y) => {
    element.setAttribute("x", x);
    element.setAttribute("y", y);
    return sheet.appendChild(element);
  };
  const write = (text, x, y) => {
    place(document.createElementNS(sheet.namespaceURI, "text"), x, y).textContent = text;
  };
  const corner = (k, rowHeight) => [width * (k % 3), rowHeight * Math.floor(k / 3)];

  plots.forEach((plot, k) => place(plot.cloneNode(true), ...corner(k, height)));
  const top = height * Math.ceil(plots.length / 3);
  keys.forEach((key, k) => {
    const [x, y] = corner(k, 17);
    place(key.querySelector("svg").cloneNode(true), x + 6, top + y);
    write(key.value, x + 40, top + y + 10);
  });
  const bottom = top + 17 * Math.ceil(keys.length / 3) + 20;
  write(shownIn(section, "figcaption").textContent, 6, bottom - 6);
  for (const unchosen of sheet.querySelectorAll("[hidden]")) unchosen.remove();
  sheet.setAttribute("width", 3 * width);
  sheet.setAttribute("height", bottom);
  sheet.setAttribute("viewBox", `0 0 ${3 * width} ${bottom}`);
  save(section, "svg", new XMLSerializer().serializeToString(sheet));
}
