// The chosen row: its data, and where its probability came from.

const places = payload.values?.x && { x: unpack(payload.values.x), y: unpack(payload.values.y) };
const MARGIN = { left: 44, right: 8, top: 22, bottom: 36 };
const HEIGHT = 220;
const MOST_OTHERS = 5;

const shortened = (name) => (name.length > 24 ? `${name.slice(0, 23)}…` : name);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const targetName = (row) => (textAt("symbol", row) || textAt("gene", row)) + (textAt("target_kind", row) === "protein" ? " (protein)" : "");

/** Maps values to pixels, and has round ticks. */
function scale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const pad = most - least > 1e-6 ? 0.06 * (most - least) : 1;
  const [low, high] = [least - pad, most + pad];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((times) => times * power).find((size) => (high - low) / size <= 6);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(Number((i * step).toPrecision(8)));
  return { at: (value) => from + ((value - low) / (high - low)) * (to - from), ticks };
}

/** Axes and points. `line` holds the points of a line through them. */
function chart({ title, points, line, xLabel, yLabel, xNames, width }) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, HEIGHT - MARGIN.bottom];
  const x = scale(points.map((point) => point.x), left, right);
  const y = scale([...points, ...line].map((point) => point.y), bottom, top);
  const xTicks = xNames ? [...xNames.keys()].filter((i) => i % Math.ceil(xNames.length / 8) === 0) : x.ticks;
  const text = (content, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, content);
  const tickName = (tick) => String(tick).replace("-", "−");
  const radius = points.length > 150 ? 2 : 3.2;
  const mark = (point) => {
    const [cx, cy] = [x.at(point.x), y.at(point.y)];
    const tip = svg("title", {}, point.name);
    return point.treated
      ? svg("path", { class: "point treated", d: `M${cx},${cy - 4.5}l4.5,8h-9z` }, tip)
      : svg("circle", { class: "point", cx, cy, r: radius }, tip);
  };
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `${title}: ${yLabel} against ${xLabel}` },
    ...y.ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) }),
      text(tickName(tick), { x: left - 5, y: y.at(tick) + 4, "text-anchor": "end" }),
    ]),
    ...xTicks.flatMap((tick) => [
      svg("line", { class: "grid", x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom }),
      text(xNames?.[tick] ?? tickName(tick), { x: x.at(tick), y: bottom + 14 }),
    ]),
    ...points.map(mark),
    svg("polyline", { class: "fitted", points: line.map((point) => `${x.at(point.x)},${y.at(point.y)}`).join(" ") }),
    text(title, { class: "title", x: left, y: 13, "text-anchor": "start" }),
    text(shortened(xLabel), { x: (left + right) / 2, y: HEIGHT - 5 }),
    text(shortened(yLabel), { transform: `translate(11,${(top + bottom) / 2}) rotate(-90)` }),
  );
}

function scatter(view, row) {
  const [xs, ys] = [profile(view, places.x[row]), profile(view, places.y[row])];
  if (!xs || !ys) return null;
  const points = payload.values.samples
    .map((name, i) => ({ name, x: xs[i], y: ys[i], treated: payload.values.treated?.[i] }))
    .filter((point) => !Number.isNaN(point.x + point.y));
  if (!points.length) return null;
  const [meanX, meanY] = ["x", "y"].map((axis) => sum(points.map((point) => point[axis])) / points.length);
  const xx = sum(points.map(({ x }) => (x - meanX) ** 2));
  const yy = sum(points.map(({ y }) => (y - meanY) ** 2));
  const xy = sum(points.map(({ x, y }) => (x - meanX) * (y - meanY)));
  const varies = Math.min(xx, yy) > 1e-10;
  const ends = [Math.min, Math.max].map((end) => end(...points.map((point) => point.x)));
  return chart({
    title: varies ? `${view.name}: r = ${(xy / Math.sqrt(xx * yy)).toFixed(2).replace("-", "−")}` : view.name,
    points,
    line: varies ? ends.map((x) => ({ x, y: meanY + (xy / xx) * (x - meanX) })) : [],
    xLabel: textAt("mirna", row),
    yLabel: targetName(row),
    width: views.length > 1 ? 235 : 360,
  });
}

function curve(view, row) {
  const times = payload.values.samples;
  const points = profile(view, row)?.map((y, x) => ({ x, y, name: times[x] }));
  const known = points?.filter((point) => !Number.isNaN(point.y));
  if (!known?.length) return null;
  const labels = { title: "Time course", xLabel: "time", yLabel: "log2 fold change" };
  return chart({ ...labels, points: known, line: known, xNames: times.map((time) => time.replace(/\.0$/, "")), width: 400 });
}

function plots(row) {
  if (!views.length) return [];
  const charts = views.map((view) => (places ? scatter : curve)(view, row));
  if (charts.includes(null)) return [html("p", { class: "caption" }, "The page does not hold this row's values.")];
  return [html("div", { class: "plots" }, ...charts), html("p", { class: "caption" }, payload.values.caption)];
}

/** A bar for each step from the prior probability to the final one. */
function provenance(row) {
  const [prior, final] = [numberAt("prior_probability", row), numberAt("probability", row)];
  if (Number.isNaN(prior + final)) return [];
  const alone = columnNamed.has("pair_probability") ? numberAt("pair_probability", row) : final;
  const steps = [["From the predictions", prior, prior], ["With this pair's data", prior, alone]];
  if (Math.abs(alone - final) > 0.001) steps.push(["With the gene's other miRNAs", alone, final]);
  const part = (kind, share) => html("span", { class: kind, style: `width:${100 * share}%` });
  const bars = steps.flatMap(([name, before, after]) => [
    html("span", {}, name),
    html("span", { class: "track" }, part("kept", Math.min(before, after)), part(after < before ? "lost" : "gained", Math.abs(after - before))),
    html("span", { class: "number" }, formatNumber(after, true)),
  ]);
  const evidence = numberAt("log_bayes_factor", row);
  const factor = Math.exp(Math.abs(evidence));
  const change = `The data ${evidence < 0 ? "divide" : "multiply"} the odds by ${factor > 1e6 ? "over a million" : formatNumber(Number(factor.toPrecision(3)))}.`;
  const caption = `The first bar also draws on what all pairs share. ${Number.isNaN(evidence) ? "" : change}`;
  return [html("h4", {}, "Where the probability came from"), html("div", { class: "steps" }, ...bars), html("p", { class: "caption" }, caption)];
}

function facts(row) {
  const hasInterval = !Number.isNaN(numberAt("effect_low", row));
  const interval = hasInterval ? ` (95%: ${textAt("effect_low", row)} to ${textAt("effect_high", row)})` : "";
  const shownElsewhere = ["mirna", "symbol", "effect_low", "effect_high", "prior_probability", "pair_probability", "log_bayes_factor"];
  if (targetName(row).startsWith(textAt("gene", row))) shownElsewhere.push("gene"); // the heading has it
  if (places) shownElsewhere.push("correlation");
  if (columnNamed.has("prior_probability")) shownElsewhere.push("score", "probability", "bayes_fdr", "mcse");
  const entries = columns
    .filter(({ name }) => !shownElsewhere.includes(name))
    .flatMap(({ name, heading }) => [html("dt", {}, heading), html("dd", {}, textAt(name, row) + (name === "effect" ? interval : ""))]);
  return html("dl", {}, ...entries);
}

function otherMirnas(row) {
  if (!columnNamed.has("mirna")) return [];
  const genes = columnNamed.get("gene").numbers;
  const others = allRows.filter((other) => other !== row && genes[other] === genes[row]).slice(0, MOST_OTHERS);
  const strength = columnNamed.has("probability") ? "probability" : "score";
  const links = others.map((other) => {
    const kind = columnNamed.has("target_kind") ? `${textAt("target_kind", other)}, ` : "";
    const link = html("button", { type: "button", class: "link", "data-row": other }, textAt("mirna", other));
    return html("span", {}, link, ` (${kind}${textAt(strength, other)})`);
  });
  return links.length ? [html("h4", {}, `This gene's other best candidates, by ${strength}`), html("div", { class: "others" }, ...links)] : [];
}

function showDetail(row) {
  const name = columnNamed.has("mirna") ? `${textAt("mirna", row)} → ${targetName(row)}` : targetName(row);
  const status = !payload.hasCalls ? "" : row < payload.calls ? " · called" : " · not called";
  document.getElementById("detail").replaceChildren(
    html("h3", {}, name),
    html("p", { class: "caption" }, `Rank ${whole(row + 1)}${status}`),
    ...plots(row),
    facts(row),
    ...provenance(row),
    ...otherMirnas(row),
  );
}

