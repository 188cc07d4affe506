// The page of `tegel bench`: a bar for each schedule, and then their texts.

const slowest = Math.max(...data.entrants.map(entrant => entrant.median));
const fastest = Math.min(...data.entrants.map(entrant => entrant.least));

function entrantRow(entrant) {
  const rate = amount => (amount ? figures(amount / entrant.least / 1e6) : "-");
  const speedUp = `${(data.entrants[0].least / entrant.least).toFixed(2)}x`;
  const numbers = [figures(entrant.least), figures(entrant.median), speedUp];
  numbers.push(rate(data.operations), rate(data.bytes), figures(entrant.compile));
  const bars = [bar(entrant.median / slowest, "spread"), bar(entrant.least / slowest)];
  return make(entrant.least === fastest ? "tr.best" : "tr", {},
    make("td", {}, entrant.name),
    make("td.wide", {}, make("div.track", {}, bars)),
    numbers.map(text => make("td.right", {}, text)),
    make("td", {}, entrant.check));
}

const listing = text => make("div.code", {}, text.trimEnd().split(/\r?\n/).map(sourceLine));

// The values of a sweep share one script, which is shown once, under the fastest's name.
function scriptCards() {
  const best = new Map();
  for (const entrant of data.entrants)
    if (!(best.get(entrant.script)?.least <= entrant.least)) best.set(entrant.script, entrant);
  return [...best.values()].map(entrant =>
    card([entrant.name, make("span.faint", {}, ` ${figures(entrant.least)} ms`)],
      entrant.script.trim() ? listing(entrant.script) : make("p.padded.faint", {}, "The plain schedule.")));
}

const headings = ["schedule", "", "min ms ", "median ms ", "speed-up ", "GFLOP/s ", "GB/s ", "compile ms ", "check"];
showPage("bench", make("main.single", {},
  card(["Time for one call", make("span.faint", {}, " Shorter is faster. The pale end reaches the median.")],
    make("div.race", {}, table(headings, data.entrants.map(entrantRow)))),
  make("div.scripts", {}, card(data.path, listing(data.algorithm)), scriptCards())));
