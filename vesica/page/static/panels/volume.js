// The volume, its interval and the gauge: what must be legible from the door.

import { openLimits } from "../dialogs/limits.js";
import { $, html, show, svg } from "../dom.js";
import { duration, explain, range, rounded, sentence } from "../words.js";

export const NO_FIGURE = "– – –";

export function drawVolume(bed) {
  const reading = bed.volume;
  const [why, advice] = reading ? [] : explain(bed.reason);
  const problem = bed.reason === "no_scanner" && bed.scanner.problem;
  $("figure").className = reading ? "" : "absent";
  show($("volume"), reading ? rounded(reading.volume_ml) : NO_FIGURE);
  show($("interval"), reading ? range(reading) : [why, problem], () =>
    reading
      ? [html("strong", {}, `${range(reading)} mL`), " ", html("span", {}, "90% interval")]
      : [html("strong", {}, why), " ", html("span", { class: "advice" }, problem ? sentence(problem) : advice)],
  );
  const facts = factsOf(bed, reading);
  show($("facts"), facts, () => facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
  drawGauge($("gauge"), reading, bed.wear?.limits, true);
  $("open-limits").disabled = !bed.wear || bed.lost;
  $("open-limits").onclick = () => openLimits(bed);
}

function factsOf(bed, reading) {
  return [
    ["Time to full", reading ? timeToLimit(reading) : "–"],
    ["Fill rate", reading ? `${rounded(Math.max(0, 60 * reading.fill_ml_per_min))} mL/h` : "–"],
    bed.wear?.indwelling_catheter ? ["Catheter", "Indwelling"] : ["Since last void", sinceVoid(bed)],
  ];
}

export function timeToLimit({ time_to_limit_s: seconds }) {
  if (seconds === null) return "Not rising";
  if (seconds === 0) return "Reached";
  if (seconds > 12 * 3600) return "Over 12 h";
  const step_s = seconds > 7200 ? 1800 : 300;
  return seconds < 300 ? "Under 5 min" : `≈ ${duration(step_s * Math.round(seconds / step_s))}`;
}

function sinceVoid({ wear, lost, now_s }) {
  if (!wear || lost) return "–";
  return wear.last_void_s === null ? "None seen" : duration(now_s - wear.last_void_s);
}

/** A bar up to the volume, a whisker across its interval, and a tick at each limit. */
export function drawGauge(element, reading, limits, labelled) {
  const figures = reading && [reading.low_ml, reading.volume_ml, reading.high_ml].map(Math.round);
  show(element, [figures, limits], () => {
    const end_ml = Math.max(1.4 * (limits?.full_ml ?? 0), figures ? 200 * Math.ceil((figures[2] + 10) / 200) : 1);
    const at = (ml) => `${(100 * ml) / end_ml}%`;
    const [low, volume, high] = figures ?? [];
    const tick = (name, ml, anchor, dx) => [
      svg("line", { class: `limit ${name.toLowerCase()}`, x1: at(ml), x2: at(ml), y1: 0, y2: "100%" }),
      labelled && svg("text", { x: at(ml), y: "100%", dx, dy: "-0.2em", "text-anchor": anchor }, `${name} ${ml}`),
    ];
    const [y, height, middle] = labelled ? ["10%", "44%", 32] : ["15%", "70%", 50];
    return svg(
      "svg",
      { class: "gauge" },
      svg("rect", { class: "track", y, height, width: "100%", rx: 4 }),
      figures && [
        svg("rect", { class: "level", y, height, width: at(volume), rx: 4 }),
        svg("line", { class: "whisker", x1: at(low), x2: at(high), y1: `${middle}%`, y2: `${middle}%` }),
        [low, high].map((ml) => svg("circle", { class: "whisker", cx: at(ml), cy: `${middle}%`, r: labelled ? 3.5 : 2 })),
      ],
      limits && [labelled && tick("Filling", limits.filling_ml, "end", -7), tick("Full", limits.full_ml, "start", 7)],
    );
  });
}
