// The URL holds all the state. Controls only change it, and `render` alone changes the page.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const JUMPS = ["add", "cite"]; // places on the page, which are no part of the state
const sections = all(".suite");
const pick = (items, isWanted) => items.find(isWanted) ?? items[0];

// For each suite, view and option of its menu, the HTML to show.
async function unpack() {
  const text = atob(document.getElementById("packed").textContent);
  const packed = new Blob([Uint8Array.from(text, (letter) => letter.charCodeAt(0))]);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
const panels = await unpack();

const readState = () => new URLSearchParams(location.hash.slice(1));

// Each change is a value, a list of values, or null to remove the key.
function linkTo(changes) {
  const state = readState();
  for (const jump of JUMPS) state.delete(jump);
  for (const [key, values] of Object.entries(changes)) {
    state.delete(key);
    for (const value of [values ?? []].flat()) state.append(key, value);
  }
  return `#${state}`.replaceAll("%2F", "/");
}

function go(link) {
  if (link !== location.hash) history.pushState(null, "", link);
  render();
}

function render() {
  const state = readState();
  const section = pick(sections, (each) => each.dataset.suite === state.get("suite"));
  const view = pick(all(".view", section), (each) => each.dataset.for === state.get("view"));
  const [suite, key] = [section.dataset.suite, view.dataset.for];
  for (const each of sections) each.hidden = each !== section;
  for (const each of all("[data-for]", section)) each.hidden = each.dataset.for !== key;
  for (const link of all(".suites a")) {
    markLink(link, link.dataset.suite === suite, { suite: link.dataset.suite });
  }
  for (const link of all(".views a", section)) {
    markLink(link, link.dataset.view === key, { suite, view: link.dataset.view });
  }
  fill(section, view, state);
  filter(section, view, state.getAll("show"));
  for (const table of all("table", view)) sort(table, state.get("sort"), state.get("order"));

  const hasAllColumns = state.get("columns") === "all";
  section.classList.toggle("all-columns", hasAllColumns);
  tool(section, "columns").ariaPressed = hasAllColumns;
  tool(section, "columns").hidden = !view.querySelector(".detail");
  tool(section, "csv").hidden = !view.querySelector("table");
  tool(section, "svg").hidden = !view.querySelector(".panels > :not([hidden])");
  document.title = `${suite}: ${section.querySelector("[aria-current]").text} | uwabench leaderboard`;
}

const tool = (section, action) => section.querySelector(`[data-action="${action}"]`);

function markLink(link, isCurrent, changes) {
  link.href = linkTo({ ...changes, sort: null, order: null });
  link.ariaCurrent = isCurrent ? "page" : null;
}

function fill(section, view, state) {
  const packed = panels[sections.indexOf(section)][all(".packed", section).indexOf(view)];
  if (!packed) return;
  const menu = section.querySelector(".menu:not([hidden]) select");
  const option = menu && pick([...menu.options], (each) => each.value === state.get(menu.name));
  const index = option?.index ?? 0;
  if (menu) menu.selectedIndex = index;
  if (view.dataset.index === `${index}`) return; // so that the keyboard's focus stays in it
  view.dataset.index = index;
  view.innerHTML = packed[index];
}

// With no model chosen, a table shows them all and a plot shows the featured ones.
function filter(section, view, wanted) {
  const [boxes, keys] = [all(".filter input", section), all(".legend button", section)];
  for (const box of boxes) box.checked = wanted.includes(box.value);
  const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
  const isPlot = Boolean(view.querySelector("figure"));
  const featured = keys.filter((key) => "featured" in key.dataset).map((key) => key.value);
  const isShown = (model) =>
    chosen.length ? chosen.includes(model) : !isPlot || featured.includes(model);

  const marked = all("[data-model]", view);
  for (const each of marked) each.toggleAttribute("hidden", !isShown(each.dataset.model));
  for (const body of all("tbody:has([data-model])", view)) {
    body.hidden = !body.querySelector("[data-model]:not([hidden])");
  }
  for (const key of keys) {
    key.ariaPressed = isShown(key.value);
    key.hidden = !marked.some((each) => each.dataset.model === key.value);
  }
  section.querySelector(".legend").hidden = !isPlot;
  section.querySelector(".filter").hidden = !marked.length;
  section.querySelector(".filter summary").textContent = chosen.length
    ? `${chosen.length} of ${boxes.length} models`
    : "Filter models";
  tool(section, "clear").hidden = !chosen.length || !marked.length;
}

// Rows are sorted within their league, and those with no number stay last.
function sort(table, by, order) {
  const headings = [...table.tHead.rows[0].cells];
  const heading = headings.find((each) => each.querySelector("button")?.textContent === by);
  const sign = order === "descending" ? -1 : 1;
  for (const each of headings) each.ariaSort = null;
  if (heading) heading.ariaSort = sign > 0 ? "ascending" : "descending";

  const compare = (...rows) => {
    if (!heading) return 0;
    const texts = rows.map((row) => row.cells[heading.cellIndex].textContent);
    if (heading.classList.contains("text")) return sign * texts[0].localeCompare(texts[1]);
    const [x, y] = texts.map((text) => parseFloat(text.replaceAll(",", "")));
    return isNaN(x) - isNaN(y) || sign * (x - y);
  };
  for (const body of table.tBodies) {
    const rows = all("[data-model]", body);
    rows.forEach((row, place) => (row.dataset.place ??= place));
    body.append(...rows.sort((a, b) => compare(a, b) || a.dataset.place - b.dataset.place));
  }
}

function listen(section) {
  const change = (changes) => go(linkTo({ suite: section.dataset.suite, ...changes }));
  const valuesOf = (selector) => all(selector, section).map((each) => each.value);
  const on = (type, selector, act) =>
    section.addEventListener(type, ({ target }) => {
      const control = target.closest(selector);
      if (control) act(control);
    });

  on("change", "select", (menu) => change({ [menu.name]: menu.value }));
  on("change", ".filter input", () => change({ show: valuesOf(".filter :checked") }));
  on("click", ".legend button", (key) => {
    key.ariaPressed = key.ariaPressed !== "true";
    change({ show: valuesOf('.legend [aria-pressed="true"]') });
  });
  on("click", "thead button", (button) => {
    const order = button.parentNode.ariaSort === "ascending" ? "descending" : null;
    change({ sort: button.textContent, order });
  });
  on("click", '[data-action="clear"]', () => {
    change({ show: null });
    section.querySelector(".filter summary").focus();
  });
  on("click", '[data-action="columns"]', (button) =>
    change({ columns: button.ariaPressed === "true" ? null : "all" }),
  );
  on("click", '[data-action="csv"]', () => downloadTable(section));
  on("click", '[data-action="svg"]', () => downloadFigure(section));
}

function jumpTo(hash) {
  const isJump = JUMPS.includes(hash.slice(1));
  if (isJump) document.querySelector(hash).focus();
  return isJump;
}

function followLink(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!jumpTo(link.hash)) go(link.hash);
}

function closeFilter(event) {
  const open = document.querySelector(".filter[open]");
  const isEscape = event.key === "Escape";
  if (!open || !(isEscape || (event.type === "click" && !open.contains(event.target)))) return;
  open.open = false;
  if (isEscape) open.querySelector("summary").focus();
}

sections.forEach(listen);
addEventListener("click", followLink);
for (const type of ["click", "keydown"]) addEventListener(type, closeFilter);
for (const type of ["hashchange", "pageshow"]) addEventListener(type, render);
render();
document.documentElement.classList.add("ready");
jumpTo(location.hash);
