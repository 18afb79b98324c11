// Draws each [data-figure] with Plotly, which is fetched only where there is a chart.
(() => {
  let loading = null;
  const load = (src) =>
    (loading ??= new Promise((onload) => {
      document.head.append(Object.assign(document.createElement("script"), { src, onload }));
    }));

  // "@1/0.2" is the style sheet's --chart-1 at that opacity.
  function colour(token) {
    const [name, opacity = 1] = token.slice(1).split("/");
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = `var(--chart-${name})`;
    const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g);
    probe.remove();
    return `rgba(${red},${green},${blue},${opacity})`;
  }

  function painted(value, palette, isColour = false) {
    if (typeof value === "string" && isColour && /^@\w+(\/[\d.]+)?$/.test(value)) {
      return (palette[value] ??= colour(value));
    }
    if (Array.isArray(value)) return value.map((item) => painted(item, palette, isColour));
    if (!value || typeof value !== "object") return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, painted(item, palette, /color/.test(key))]),
    );
  }

  function house() {
    const axis = { automargin: true, fixedrange: true, zeroline: false, gridcolor: "@grid", linecolor: "@grid", ticklabelstandoff: 6, title: { standoff: 10 } };
    return {
      colorway: [1, 2, 3, 4, 5, 6, 7, 8].map((n) => `@${n}`),
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "@text" },
      paper_bgcolor: "@paper/0",
      plot_bgcolor: "@paper/0",
      margin: { l: 4, r: 16, t: 8, b: 4 },
      xaxis: { ...axis, showgrid: false, showline: true, spikecolor: "@muted", spikethickness: -1, spikedash: "solid" },
      yaxis: { ...axis, nticks: 6 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal", tracegroupgap: 0 },
      hovermode: "x unified",
      hoverlabel: { bgcolor: "@paper", bordercolor: "@grid", font: { color: "@ink" }, namelength: 60 },
      barcornerradius: 2,
    };
  }

  // Level labels that the server chose, thinned to fit a narrow chart.
  function thinTicks(axis, width) {
    if (!axis?.ticktext || axis.tickangle !== 0 || !width) return;
    const longest = Math.max(...axis.ticktext.map((text) => text.length));
    const step = Math.ceil((axis.ticktext.length * (longest * 7 + 14)) / Math.max(width - 60, 100));
    for (const key of ["tickvals", "ticktext"]) axis[key] = axis[key].filter((_, n) => n % step === 0);
  }

  async function draw(element) {
    await load(element.dataset.plotly);
    if (!element.isConnected) return;
    const figure = JSON.parse(element.dataset.figure);
    thinTicks(figure.layout.xaxis, element.clientWidth);
    figure.layout.template = { layout: house() };
    const { data, layout } = painted(figure, {});
    await Plotly.react(element, data, layout, { displayModeBar: false, responsive: true, showTips: false });
    element.dataset.drawn = "";
  }

  const drawAll = (selector) => document.querySelectorAll(selector).forEach(draw);
  const fresh = () => drawAll("[data-figure]:not([data-drawn])");
  const again = () => drawAll("[data-figure]");
  fresh();
  document.addEventListener("htmx:afterSwap", fresh);
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
    if (target.matches?.("[data-drawn]")) Plotly.purge(target);
  });
  document.addEventListener("toggle", ({ target }) => target.querySelectorAll("[data-drawn]").forEach((chart) => target.open && Plotly.Plots.resize(chart)), true);
  document.addEventListener("theme", again);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", again);
})();
