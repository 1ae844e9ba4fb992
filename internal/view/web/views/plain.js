// Views of values that the caller hands over.

/** @type {View<{title: string, labels: string[], values: Value[], histogram: boolean}>} */
function barsView(root) {
  const plot = new Plot(280);
  root.append(plot.element);
  return (_, { title, labels, values, histogram }) => {
    // Words read best beside bars that lie down, and numbers under bars that stand.
    const standing = histogram || labels.every((label) => label.length <= 4);
    if (!standing) {
      plot.area.style.height = `${Math.min(22 * labels.length + 40, 1200)}px`;
    }
    /** @type {(i: number) => string} */
    const reading = (i) => (typeof values[i] === "number" ? formatValue(values[i]) : values[i]);
    plot.draw(title, (theme) => {
      const names = { ...axisLook(theme, String, { width: 220, overflow: "truncate" }), type: "category", data: labels, inverse: !standing };
      const amounts = axisLook(theme, formatValue);
      return {
        grid: { left: 8, right: standing ? 16 : 56, top: 16, bottom: 8, containLabel: true },
        xAxis: standing ? names : amounts,
        yAxis: standing ? amounts : names,
        series: {
          type: "bar",
          data: values.map((value) => (typeof value === "number" ? value : null)),
          color: palette[0],
          barCategoryGap: histogram ? "6%" : "28%",
          label: { show: !standing, position: "right", color: theme.faint, formatter: (/** @type {{dataIndex: number}} */ { dataIndex }) => reading(dataIndex) },
        },
        tooltip: tooltip(theme, "axis", (/** @type {{dataIndex: number}[]} */ [{ dataIndex }]) => tip(title, [[labels[dataIndex], reading(dataIndex)]])),
      };
    });
  };
}

/** @type {View<string[][]>} */
function tableView(root) {
  return (_, [header = [], ...rows]) => {
    const numeric = header.map((_, i) => rows.every((row) => /^([-+]?[\d.,]+(e[-+]?\d+)?%?)?$/.test(row[i] ?? "")));
    /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
    const row = (tag, cells) => el("tr", {}, ...cells.map((cell, i) => el(tag, { className: numeric[i] ? "number" : "prose" }, cell)));
    const head = header.some(Boolean) && el("thead", {}, row("th", header));
    fill(root, box("card sheet snug", el("table", {}, head, el("tbody", {}, ...rows.map((cells) => row("td", cells))))));
  };
}

/** @type {View<{source: string, text: string}[]>} */
function imagesView(root) {
  return (_, images) => {
    fill(root, box("tiles", ...images.map(({ source, text }) => {
      const lines = text.split("\n").filter(Boolean).map((line) => el("p", {}, line));
      return el("figure", { className: "card tile" }, el("img", { src: source, alt: text }), ...lines);
    })));
  };
}
