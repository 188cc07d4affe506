// Appended to a page by ./run. It clicks as a person would, and leaves its verdict on <html>.
{
  const all = selector => [...document.querySelectorAll(selector)];
  const withText = (selector, text) => all(selector).find(node => node.textContent.includes(text));
  const texts = selector => all(selector).map(node => node.textContent).join("\n");
  const expect = (holds, what) => {
    if (!holds) throw new Error(what);
  };

  const checkText = () => {
    expect(!all("img").length, "markup was let through");
    expect(withText("h2", "<img src>.sched"), "the file's name is shown");
    expect(withText(".line", '# \x3c/script><img src=x> \x3c!-- "quoted" \\ &amp;'), "the comment is shown");
  };

  const checkExplain = () => {
    const open = name => withText("nav button", name).click();
    expect(withText(".advice", "the inner loop of rows is scalar"), "advice is shown");
    expect(withText(".gauges", "GB/s"), "the profile is shown");

    withText("aside .line", "out[y, x]").click();
    expect(texts(".panel tr.leaf.lit") === "out [x = 32 lanes]<img src>.sched:4", "a line lights its leaf");
    for (const stage of ["tile", "loop", "tiny", "arith", "llvm", "assembly"]) {
      open(stage);
      expect(all(".panel .lit").length > 0, `a line lights some of ${stage}`);
      expect(all(".panel .line:not(.lit)").length > 0, `a line lights only some of ${stage}`);
    }

    open("tile");
    expect(texts(".panel .lit").includes("floordiv"), "out divides");
    withText("aside .line", "rows[y, x] =").click();
    expect(!texts(".panel .lit").includes("floordiv"), "rows does not divide");
    withText(".panel .line", "tile.store").click();
    expect(texts("aside .lit").includes("fuse rows"), "an op lights its lines");

    open("Tiles");
    expect(withText("figure.reads", "6 × 258"), "a tile reads its border too");
    expect(withText("figure.writes", "4 × 256"), "a tile is drawn");

    open("Line by line");
    withText("aside .line", "tile out").click();
    expect(texts("tr.array").includes("u16[130, 1056]"), "rows is whole before it is fused");
    withText(".steps button", "Next").click();
    expect(texts("tr.array.new").includes("u16[6, 256]"), "fusing shrinks rows");
  };

  const checkBench = () => {
    const widths = all(".times .track > :last-child").map(node => node.offsetWidth);
    const [first, second] = data.rows.map(row => row.least);
    expect(widths.length === 2 && Math.abs(widths[0] * second - widths[1] * first) <= first + second,
      "the bars are to scale");
    expect(all("tr.best").length > 0, "the fastest is marked");
  };

  try {
    checkText();
    (data.rows ? checkBench : checkExplain)();
    document.documentElement.dataset.verdict = "passed";
  } catch (error) {
    document.documentElement.dataset.verdict = `failed: ${error.message}`;
  }
}
