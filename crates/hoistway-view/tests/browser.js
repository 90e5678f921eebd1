// Uses the page of browser.rs as a reader would, and writes the verdict into it.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const failures = [];
  window.addEventListener("error", (event) => failures.push(event.message));

  function expect(what, found, wanted) {
    if (JSON.stringify(found) !== JSON.stringify(wanted))
      failures.push(`${what}: ${JSON.stringify(found)}`);
  }
  /** Clicks what is really drawn at the element's middle. */
  function click(selector) {
    const { x, y, width, height } = one(selector).getBoundingClientRect();
    const target = document.elementFromPoint(x + width / 2, y + height / 2);
    target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  }
  const press = (key) =>
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const enter = (selector, value) =>
    Object.assign(one(selector), { value }).dispatchEvent(new Event("change"));

  function namesStayText() {
    expect(
      "name",
      one("option[value='0']").textContent.includes("<img src=x onerror=alert(1)>\"'&amp;{style}"),
      true,
    );
    expect("markup", [document.title, all("img").length, all("option").length], ["Hoistway", 0, 4]);
  }

  function showsTheExample() {
    enter("#functions", 0);
    expect("columns", texts("#heading text"), ["live", "int", "p0i", "p1i", "p2i", "slot0"]);
    expect("edits", texts(".row.edit code"), [
      "spill v0i p0i → slot0",
      "reload v0i slot0 → p0i",
      "move v3i p2i → p1i",
    ]);
    expect("reasons", texts(".row.edit .note"), ["definition", "operand", "parameter"]);
    expect("loops", texts(".row.header .note"), ["loop, depth 1", "loop, depth 2", "unreachable"]);
    expect("fault", one("#fault").hidden, true);
    click(".row[data-row='12'] a[data-row='4']:not(:empty)");
    expect("jump", texts(".row.current code"), ["block1(v2i):"]);
    expect("entries", texts("#panel li").slice(0, 2), ["entered from inst1", "entered from inst6"]);
  }

  function followsAValue() {
    click("#listing [data-value=v0i]");
    expect("bars", texts(".stay.followed"), ["v0i in p0i", "v0i in p0i", "v0i in slot0"]);
    expect("trail", texts("#panel li code").slice(0, 4), [
      "defined in p0i",
      "spill p0i → slot0",
      "reload slot0 → p0i",
      "read from p0i",
    ]);
    click("#next");
    press("n");
    expect("step", texts(".row.current code"), ["spill v0i p0i → slot0"]);
    click(".stay[data-value=v2i]");
    expect("relatives", texts("#panel p")[0], "Comes from v1i v3i");
    press("Escape");
    expect("stop", all(".followed").length, 0);
    click("[data-reason=parameter]");
    expect("reason", texts(".row.current code"), ["move v3i p2i → p1i"]);
  }

  function showsSwapsAndRecomputations() {
    enter("#functions", 3);
    expect("edits", texts(".row.edit code"), ["swap v0i p0i ↔ p1i", "recompute v2i → p1i"]);
    expect("arrows", all(".copy").length, 2);
    click("#listing [data-value=v1i]");
    expect("other half", texts("#panel li code")[1], "swap v0i p0i ↔ p1i");
  }

  function showsAFault() {
    enter("#functions", 1);
    expect(
      "fault",
      [one("#fault").hidden, one("#fault").textContent.includes("v0i")],
      [false, true],
    );
  }

  function drawsOnlyPartOfALargeFunction() {
    enter("#functions", 2);
    enter("#search", "inst9999");
    expect("search", texts(".row.current .number"), ["9999"]);
    const { x, y } = one(".row.current").getBoundingClientRect();
    expect("in sight", document.elementFromPoint(x + 2, y + 2).closest(".current") !== null, true);
    expect("names", texts("#heading text").includes("rax"), true);
    expect("elements", all("*").length < 5000, true);
    one("#scroller").scrollTop = 0;
    one("#scroller").dispatchEvent(new Event("scroll"));
    expect("scroll", one(".row").dataset.row, "0");
    enter("#search", "v99999999");
    expect("no such value", one("#search").validity.valid, false);
  }

  for (const test of [
    namesStayText,
    showsTheExample,
    followsAValue,
    showsSwapsAndRecomputations,
    showsAFault,
    drawsOnlyPartOfALargeFunction,
  ]) {
    try {
      test();
    } catch (error) {
      failures.push(`${test.name}: ${error}`);
    }
  }
  document.body.append(
    Object.assign(document.createElement("output"), {
      textContent: failures.join("\n") || "passed",
    }),
  );
})();
