// What both pages share. Strings only ever become text nodes or attribute values.

const data = JSON.parse(document.getElementById("data").textContent);

// `name` is a tag and its classes, as in "td.right". Children may be strings, nodes or lists.
function make(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const drawn = ["svg", "rect", "path", "text"].includes(tag);
  const node = drawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value !== undefined) node.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const card = (title, ...children) => make("section.card", {}, make("h2", {}, title), children);

// A heading that ends in a space is over a column of numbers.
function table(headings, rows) {
  const heading = text => make(text.endsWith(" ") ? "th.right" : "th", {}, text.trim());
  return make("table", {}, make("tr", {}, headings.map(heading)), rows);
}

const bar = (fraction, kind = "") =>
  make(`div.${kind}`, { style: `width: ${Math.min(100 * fraction, 100)}%` });

const figures = value => String(Number(value.toPrecision(value < 1000 ? 3 : 4)));

const TOKENS =
  /(?<comment>#.*)|(?<handle>%[A-Za-z_]\w*)|(?<number>\b\d[\d.]*\b(?!\w))|(?<keyword>(?<=^\s*(?:[^=#]*=\s*)?)[a-z_]+(?=\s+(?!(?:for|in|where|and|or|then|else)\b)[\w%"])|\b(?:input|output|param|const|let|fn|require|import|pad|for|in|into|along|if|then|else|sequence|yield|alternatives)\b)/g;

function coloured(text) {
  if (text.length > 400) return [text];
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find(name => match.groups[name] !== undefined);
    parts.push(text.slice(done, match.index), make(`span.${kind}`, {}, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

const sourceLine = (text, index) => make("div.line", { "data-number": index + 1 }, coloured(text));

function showPage(command, main) {
  document.title = `${data.name} - tegel ${command}`;
  const heading = [make("h1", {}, `tegel ${command}`), make("p.faint", {}, data.title)];
  document.body.append(make("header", {}, heading), main);
}
