// Putting a view into a document that is not ours, such as a notebook.

/** @type {ECharts} set by whichever view first needs it */
let echarts;

/**
 * @typedef {object} Widget
 * @property {keyof ReturnType<typeof allViews>} kind
 * @property {Options} options
 * @property {Run[]} [runs]
 * @property {never} data is of the type that the kind's view takes
 */

function allViews() {
  return {
    curves: curvesView,
    leaderboard: leaderboardView,
    parallel: parallelView,
    tradeoff: tradeoffView,
    details: detailsView,
    bars: barsView,
    table: tableView,
    images: imagesView,
    gallery: galleryView,
    closeups: closeupsView,
    comparison: comparisonView,
  };
}

/**
 * Makes a root inside element that no outside style reaches, and that follows
 * the theme of the document.
 * @param {HTMLElement} element
 * @param {() => void} rethemed
 * @returns {HTMLElement}
 */
function isolate(element, rethemed) {
  const root = box("root");
  element.attachShadow({ mode: "open" }).append(el("style", {}, style), root);
  const follow = () => {
    const dark = isOnDarkPage(element);
    if (element.isConnected && dark !== root.classList.contains("dark")) {
      root.classList.toggle("dark", dark);
      rethemed();
    }
  };
  root.classList.toggle("dark", isOnDarkPage(element));
  new MutationObserver(follow).observe(document.body, { attributes: true });
  new IntersectionObserver(follow).observe(element); // a notebook detaches the cells that are out of sight
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", follow);
  return root;
}

/**
 * Draws element.widget, and again at each "widget" event.
 * @param {HTMLElement & {widget: Widget}} element
 * @param {ECharts} [library]
 */
function mount(element, library) {
  echarts = library ?? echarts;
  const draw = () => {
    const { runs = [], data } = element.widget;
    claimColours(runs);
    view(runs, data);
  };
  const options = { ...element.widget.options };
  const view = allViews()[element.widget.kind](isolate(element, draw), {
    options,
    change(change) {
      Object.assign(options, change);
      draw();
    },
  });
  element.addEventListener("widget", draw);
  draw();
}
