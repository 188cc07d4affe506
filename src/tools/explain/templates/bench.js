// The page of `tegel bench`: a bar for each schedule, and then their texts.

const slowest = Math.max(...data.rows.map(row => row.median));
const fastest = Math.min(...data.rows.map(row => row.least));

function scheduleRow(row) {
  const rate = amount => (amount ? figures(amount / row.least / 1e6) : "-");
  const speedUp = `${(data.rows[0].least / row.least).toFixed(2)}x`;
  const numbers = [figures(row.least), figures(row.median), speedUp];
  numbers.push(rate(data.operations), rate(data.bytes), figures(row.compile));
  const bars = [bar(row.median / slowest, "spread"), bar(row.least / slowest)];
  return make(row.least === fastest ? "tr.best" : "tr", {},
    make("td", {}, row.name),
    make("td.wide", {}, make("div.track", {}, bars)),
    numbers.map(text => make("td.right", {}, text)),
    make("td", {}, row.check));
}

const listing = text => make("div.code", {}, text.trimEnd().split(/\r?\n/).map(sourceLine));

// The values of a sweep share one script, which is shown once, under the fastest's name.
function scriptCards() {
  const best = new Map();
  for (const row of data.rows)
    if (!(best.get(row.script)?.least <= row.least)) best.set(row.script, row);
  return [...best.values()].map(row =>
    card([row.name, make("span.faint", {}, ` ${figures(row.least)} ms`)],
      row.script.trim() ? listing(row.script) : make("p.padded.faint", {}, "The plain schedule.")));
}

const headings = ["schedule", "", "min ms ", "median ms ", "speed-up ", "GFLOP/s ", "GB/s ", "compile ms ", "check"];
showPage("bench", make("main.single", {},
  card(["Time for one call", make("span.faint", {}, " Shorter is faster. The pale end reaches the median.")],
    make("div.times", {}, table(headings, data.rows.map(scheduleRow)))),
  make("div.scripts", {}, card(data.path, listing(data.algorithm)), scriptCards())));
