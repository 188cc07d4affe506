// The page of `tegel explain`: sources on the left, and on the right a tab for each view of them.
// An element's `data-from` names the set of source lines that it came from, in `data.sets`.

const lines = data.files.flatMap(file => file.lines.map((text, index) => ({ file, text, index })));
const place = line =>
  line < 0 ? "" : `${lines[line].file.path.split("/").pop()}:${lines[line].index + 1}`;

// Either one source line is chosen, or one set of them by way of something that came from it.
const state = { tab: 0, line: -1, set: -1, moment: data.history.length - 1 };
const isLit = set => set === state.set || data.sets[set].includes(state.line);

// Summary

function treeTable(tree, earlier) {
  const known = new Set(earlier?.map(row => row.text));
  const rows = tree.map(row =>
    make(`tr.${row.kind}.${earlier && !known.has(row.text) ? "new" : ""}`, { "data-from": row.from },
      make("td.wide", {}, Array.from({ length: row.depth }, () => make("span.guide")),
        row.kind === "loop" ? coloured(row.text) : row.text),
      make("td.right", {}, row.trips),
      make("td.right", {}, row.touches),
      make("td.faint", {}, place(row.line))));
  return table(["", "trips ", "a trip touches ", "made by"], rows);
}

const quoted = text => text.split("`").map((part, i) => (i % 2 ? make("code", {}, part) : part));

function adviceCard() {
  const items = data.advice.map(advice =>
    make("div.advice", { "data-from": advice.from },
      make("p", {}, make("span.tag", {}, advice.kind), quoted(advice.message)),
      make("p.faint", {}, make("span.mono", {}, place(advice.line)), " - ", quoted(advice.help))));
  return card("Advice", items.length ? items : make("p.padded.faint", {}, "No advice."));
}

function profileCard({ ms, samples, elsewhere, definitions, gauges }) {
  const rows = [...definitions, { name: "(waiting, and the runtime)", share: elsewhere }].map(row =>
    make("tr", { "data-from": row.from },
      make("td", {}, row.name),
      make("td.wide", {}, make("div.track", {}, bar(row.share))),
      make("td.right", {}, figures(row.share * ms)),
      make("td.right", {}, `${(100 * row.share).toFixed(1)}%`)));
  const limits = gauges.map(gauge => [
    make("span", {}, gauge.name),
    make("div.track", {}, bar(gauge.fraction)),
    make("span.faint", {}, gauge.text),
  ]);
  return card(["Time", make("span.faint", {}, ` ${figures(ms)} ms a call, from ${samples} samples`)],
    table(["", "", "ms ", "share "], rows), make("div.gauges", {}, limits));
}

function summaryPanel() {
  const arrays = data.arrays.map(array =>
    make("tr", { "data-from": array.from },
      array.cells.map((text, column) => make(column > 3 ? "td.right" : "td", {}, text))));
  return [
    adviceCard(),
    data.profile && profileCard(data.profile),
    card("Loops", treeTable(data.tree)),
    card("Arrays", table(["", "place", "in loop", "buffer", "size ", "computed "], arrays)),
  ];
}

// Tiles

// The two dimensions that say most: those that the tile cuts, and then the longest.
function drawnDimensions(dimensions) {
  const rank = (a, b) => (b.one < b.all) - (a.one < a.all) || b.all - a.all;
  const best = [...dimensions].sort(rank).slice(0, 2);
  const drawn = dimensions.filter(dimension => best.includes(dimension));
  while (drawn.length < 2) drawn.unshift({ name: "", all: 1, one: 1, offset: 0, pitch: 0, absent: true });
  return drawn;
}

// Where tiles meet along a side; nowhere if they are too fine to see.
function gridLines({ all, pitch }, pixels) {
  const gap = (pitch / all) * pixels;
  return gap < 2 ? [] : Array.from({ length: Math.ceil(all / pitch) - 1 }, (_, i) => (i + 1) * gap);
}

function arrayFigure(array) {
  const [down, across] = drawnDimensions(array.dimensions);
  const scale = Math.min(210 / across.all, 132 / down.all, 14);
  const width = Math.max(across.all * scale, across.all > 1 ? 36 : 14);
  const height = Math.max(down.all * scale, down.all > 1 ? 36 : 14);
  const span = ({ offset, one, all }, pixels) =>
    [(offset / all) * pixels, Math.max((one / all) * pixels, 1)];
  const [x, patchWidth] = span(across, width), [y, patchHeight] = span(down, height);
  const grid = gridLines(across, width).map(at => `M${at} 0v${height}`)
    .concat(gridLines(down, height).map(at => `M0 ${at}h${width}`));
  const label = ({ name, all, absent }) => (absent ? "" : `${name} ${all}`.trim());
  const extents = array.dimensions.map(dimension => dimension.one).join(" × ") || "1";
  return make(`figure.${array.role}`, {},
    make("svg", { width: width + 15, height: height + 15, viewBox: `-15 -15 ${width + 15} ${height + 15}` },
      make("rect.frame", { width, height }),
      make("path.grid", { d: grid.join("") }),
      make("rect.patch", { x, y, width: patchWidth, height: patchHeight }),
      make("text", { y: -4 }, label(across)),
      make("text", { x: -4, y: 0, transform: "rotate(-90 -4 0)", "text-anchor": "end" }, label(down))),
    make("figcaption", {}, `${array.role} `, make("b", {}, array.name),
      make("div.faint", {}, `${extents}, ${array.size}`)));
}

function tilesPanel() {
  if (!data.levels.length) return make("p.hint", {}, "The schedule makes no tiles.");
  const levels = data.levels.map(level => {
    const note = ` - ${level.tiles} tile${level.tiles === 1 ? "" : "s"} of ${level.touches}`;
    return make("section.card.level", { style: `margin-left: ${Math.min(level.depth, 6) * 20}px` },
      make("h2", { "data-from": level.from }, coloured(level.loops.join(", ")), make("span.faint", {}, note)),
      make("div.figures", {}, level.arrays.map(arrayFigure)));
  });
  const hint = make("p.hint", {}, "Each frame is what the loops cover of an array. The patch is what one tile ",
    make("b.reads", {}, "reads"), " or ", make("b.writes", {}, "writes"), ".");
  return [hint, levels];
}

// Line by line

function historyPanel() {
  const moment = data.history[state.moment];
  const step = (text, by) =>
    make("button", {
      disabled: data.history[state.moment + by] ? undefined : "",
      click: () => {
        state.moment += by;
        choose({ line: data.history[state.moment].line, set: -1 });
      },
    }, text);
  const title = moment.line < 0
    ? "Before the script"
    : [`After ${place(moment.line)} `, make("span.mono", {}, coloured(lines[moment.line].text))];
  return card(make("div.steps", {}, step("Back", -1), step("Next", 1), make("span", {}, title)),
    moment.tree
      ? treeTable(moment.tree, data.history[state.moment - 1]?.tree)
      : make("p.padded.faint", {}, moment.problem));
}

// Stages

// In blocks that the browser lays out only once they are in sight, since a stage may be very long.
function stagePanel(stage) {
  const BLOCK = 500, blocks = [];
  for (let first = 0; first < stage.lines.length; first += BLOCK) {
    const rows = stage.lines.slice(first, first + BLOCK).map((text, i) =>
      make("div.line", { "data-number": first + i + 1, "data-from": stage.from[first + i] }, text));
    const style = `content-visibility: auto; contain-intrinsic-size: auto 100px auto ${19 * rows.length}px`;
    blocks.push(make("div", { style }, rows));
  }
  return make("section.card", {}, make("div.code.listing", {}, blocks));
}

// The page

const tabs = [
  { name: "summary", title: "Summary", build: summaryPanel },
  { name: "tiles", title: "Tiles", build: tilesPanel },
  { name: "history", title: "Line by line", build: historyPanel },
  ...data.stages.map(stage => ({ name: stage.name, title: stage.name, stage, build: () => stagePanel(stage) })),
];

const panel = make("div.panel", { role: "tabpanel" });
const buttons = tabs.map((tab, index) =>
  make(tab.stage ? "button.stage" : "button", { role: "tab", click: () => choose({ tab: index }) },
    tab.title, make("span.count")));
const sourceLines = lines.map(({ text, index }, line) => {
  const node = sourceLine(text, index);
  node.dataset.line = line;
  node.classList.toggle("advised", data.advice.some(advice => advice.line === line));
  return node;
});

// The middle of the longest run of lit lines, which is likely the inner loop; -1 if none is lit.
function longestRun(stage, lit) {
  let middle = -1, longest = 0, length = 0;
  stage.from.forEach((set, index) => {
    length = lit[set] ? length + 1 : 0;
    if (length > longest) [longest, middle] = [length, index - (length >> 1)];
  });
  return middle;
}

function highlight(scrolls) {
  const lit = data.sets.map((_, set) => isLit(set));
  const chosen = state.set < 0 ? [state.line] : data.sets[state.set];
  sourceLines.forEach((node, line) => node.classList.toggle("lit", chosen.includes(line)));
  for (const node of panel.querySelectorAll("[data-from]"))
    node.classList.toggle("lit", lit[node.dataset.from]);
  tabs.forEach(({ stage }, index) => {
    buttons[index].setAttribute("aria-selected", index === state.tab);
    buttons[index].lastChild.textContent = stage?.from.filter(set => lit[set]).length || "";
  });
  if (scrolls)
    panel.querySelectorAll(".line")[longestRun(tabs[state.tab].stage, lit)]?.scrollIntoView({ block: "center" });
  if (state.set >= 0) sourceLines[chosen[0]]?.scrollIntoView({ block: "nearest" });
}

function choose(change) {
  Object.assign(state, change);
  const tab = tabs[state.tab];
  const moment = data.history.findIndex(each => each.line === change.line);
  if (moment > 0) state.moment = moment;
  if ("tab" in change || (tab.name === "history" && "line" in change && state.set < 0)) {
    panel.replaceChildren(make("div", {}, tab.build()));
    panel.scrollTop = 0;
  }
  highlight(tab.stage && ("tab" in change || state.set < 0));
  // A notebook shows the page in a frame, which has no address to change.
  if (window === top) history.replaceState(null, "", `#${tab.name}${state.line < 0 ? "" : `-${state.line}`}`);
}

// Choosing the same thing again lets go of it.
function clicked(event) {
  const { line, from } = event.target.closest("[data-line], [data-from]")?.dataset ?? {};
  if (line) choose({ line: +line === state.line ? -1 : +line, set: -1 });
  else if (from) choose({ line: -1, set: +from === state.set || !data.sets[from].length ? -1 : +from });
}

showPage("explain", make("main", { click: clicked },
  make("aside", {},
    data.files.map(file =>
      card(file.path, make("div.code", {}, sourceLines.filter((_, line) => lines[line].file === file)))),
    make("p.hint", {}, "Choose a line to light up what came from it.")),
  make("article", {}, make("nav", { role: "tablist" }, buttons), panel)));

const [tabName, lineNumber] = location.hash.slice(1).split("-");
choose({
  tab: Math.max(tabs.findIndex(tab => tab.name === tabName), 0),
  line: lines[lineNumber] ? +lineNumber : -1,
});
