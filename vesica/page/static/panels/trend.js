// The volume over the last hours, with its interval, the voids and the limits.

import { link, realSeconds } from "../beds.js";
import { get } from "../daemon.js";
import { $, html, show, svg } from "../dom.js";
import { clock, rounded } from "../words.js";

const POINTS = 720;
const RETRY_S = 5;
const MARGIN = { left: 38, right: 10, top: 26, bottom: 22 };
const TICKS_MIN = [15, 30, 60, 120, 240, 360, 720];

let hours = 6;
let past = { readings: [] };

export function drawTrend(bed) {
  show($("spans"), hours, () =>
    [2, 6, 12, 24].map((each) =>
      html("button", { class: "quiet", "aria-pressed": `${each === hours}`, click: () => (hours = each) }, `${each} h`),
    ),
  );
  const step_s = (3600 * hours) / POINTS;
  follow(bed, step_s);
  const { clientWidth: width, clientHeight: height } = $("trend");
  const voids = bed.told.diary.filter((line) => line.kind === "void");
  const facts = [past.key, past.readings.length, Math.floor(bed.now_s / step_s), bed.wear, voids, width, height];
  show($("trend"), facts, () => bed.wear && plot(bed, voids, step_s, width, height));
}

/** Fetch the past once, and add to it as readings come. */
function follow(bed, step_s) {
  const [whose, wear] = [`${bed.name}/${bed.wear?.id}`, bed.wear?.id];
  const key = `${whose}/${hours}/${link.connections}`;
  if (!bed.lost && (past.key !== key || realSeconds() > past.retry_s || realSeconds() > past.followed_s + RETRY_S)) {
    const mine = (past = { key, whose, readings: past.whose === whose ? past.readings : [] });
    get(bed.name, `trend?hours=${hours}`)
      .then((response) => response.json())
      .then(({ wear: fetched, readings }) => {
        const last_s = readings.at(-1)?.time_s ?? 0;
        if (fetched === wear) mine.readings = [...readings, ...mine.readings.filter((each) => each.time_s > last_s)];
      })
      .catch(() => (mine.retry_s = realSeconds() + RETRY_S));
  } else if (past.whose !== whose) {
    past = { readings: [] };
  }
  past.followed_s = realSeconds();
  const reading = bed.live("reading");
  if (reading && reading.time_s >= (past.readings.at(-1)?.time_s ?? 0) + step_s) {
    past.readings = [...past.readings.filter((each) => each.time_s > bed.now_s - 3600 * hours), reading];
  }
}

/** Runs of readings with a volume. The line never bridges a time without one. */
function runs(readings, step_s) {
  const found = [];
  readings.forEach((reading, index) => {
    const before = readings[index - 1];
    if (reading.volume_ml === null) return;
    if (before?.volume_ml == null || reading.time_s - before.time_s > Math.max(3 * step_s, 90)) found.push([]);
    found.at(-1).push(reading);
  });
  return found;
}

function plot(bed, voids, step_s, width, height) {
  const { limits, started_s } = bed.wear;
  const since_s = Math.max(bed.now_s - 3600 * hours, started_s);
  const until_s = Math.max(bed.now_s, since_s + 3600);
  const readings = past.readings.filter((each) => each.time_s >= since_s);
  const highest_ml = Math.max(1.1 * limits.full_ml, ...readings.map((each) => each.high_ml));
  const step_ml = [50, 100, 200, 500, 1000].find((ml) => highest_ml / ml <= 5) ?? 2000;
  const top_ml = (step_ml / 2) * Math.ceil((2 * highest_ml) / step_ml);
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const x = (time_s) => left + ((right - left) * (time_s - since_s)) / (until_s - since_s);
  const y = (ml) => bottom - ((bottom - top) * ml) / top_ml;
  const points = (run, field) => run.map((each) => `${x(each.time_s).toFixed(1)},${y(each[field]).toFixed(1)}`);
  const level = (ml, kind) => svg("line", { class: kind, x1: left, x2: right, y1: y(ml), y2: y(ml) });
  const levels_ml = Array.from({ length: Math.floor(top_ml / step_ml) + 1 }, (_, index) => index * step_ml);
  const lines = runs(readings, step_s);
  const edges_s = [since_s, ...lines.flatMap((run) => [run[0].time_s, run.at(-1).time_s]), bed.now_s];
  const gaps = edges_s.flatMap((from_s, index) => (index % 2 ? [] : [[from_s, edges_s[index + 1]]]));
  let labelled_x = -Infinity;
  return svg(
    "svg",
    { width, height, role: "img", "aria-label": "The estimated volume over time" },
    svg("pattern", { id: "hatch", width: 7, height: 7, patternUnits: "userSpaceOnUse" }, svg("path", { d: "M0 7L7 0" })),
    gaps
      .filter(([from_s, to_s]) => to_s - from_s > Math.max(3 * step_s, 90))
      .map(([from_s, to_s]) => svg("rect", { class: "gap", x: x(from_s), y: top, width: x(to_s) - x(from_s), height: bottom - top })),
    levels_ml.map((ml) => [level(ml, "rule"), svg("text", { x: left - 7, y: y(ml) + 4, "text-anchor": "end" }, ml)]),
    ticks(since_s, until_s, (right - left) / 70)
      .filter((time_s) => x(time_s) < right - 10)
      .map((time_s) => svg("text", { x: x(time_s), y: height - 4, "text-anchor": "middle" }, clock(time_s))),
    lines.map((run) => [
      svg("polygon", { class: "band", points: [...points(run, "high_ml"), ...points(run, "low_ml").reverse()].join(" ") }),
      svg("polyline", { class: "line", points: points(run, "volume_ml").join(" ") }),
    ]),
    level(limits.filling_ml, "limit filling"),
    level(limits.full_ml, "limit full"),
    svg("text", { x: left + 4, y: y(limits.full_ml) - 5 }, `Full ${limits.full_ml}`),
    voids
      .filter((line) => line.time_s >= since_s)
      .map((line) => {
        const at = x(line.time_s);
        const onLeft = at > right - 60;
        const fits = at - labelled_x > (onLeft ? 120 : 64);
        if (fits) labelled_x = at;
        const volume = line.entry ? line.entry.ml : `≈ ${rounded(line.void.voided_ml)}`;
        return [
          svg("path", { class: "void", d: `M${at - 6} 6h12l-6 11z` }),
          fits && svg("text", { class: "void", x: at + (onLeft ? -10 : 10), y: 16, "text-anchor": onLeft ? "end" : "start" }, volume),
        ];
      }),
  );
}

/** Round local times. Every time zone is a whole number of quarter hours from UTC. */
function ticks(since_s, until_s, most) {
  const every_min = TICKS_MIN.find((minutes) => (until_s - since_s) / 60 / minutes <= most) ?? 1440;
  const found = [];
  for (let time_s = 900 * Math.ceil(since_s / 900); time_s <= until_s; time_s += 900) {
    const date = new Date(1000 * time_s);
    if ((60 * date.getHours() + date.getMinutes()) % every_min === 0) found.push(time_s);
  }
  return found;
}
