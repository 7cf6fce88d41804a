// Every bed as a tile, the most urgent first.

import { URGENCY, beds, link, realSeconds } from "../beds.js";
import { $, html, show } from "../dom.js";
import { MARKS, explain, range, rounded } from "../words.js";
import { personOf } from "./header.js";
import { NO_FIGURE, drawGauge, timeToLimit } from "./volume.js";

const RESORT_S = 30;
const STOPPED = { priority: "medium", message: "Not monitored", acknowledged_s: null };

const tiles = new Map();
let sorted = { ranks: "", at_s: 0 };

const unbroken = (text) => text.replaceAll(" ", "\u00a0");

/** The most urgent alarm, and of equals one that nobody has answered. */
const alarmOf = (bed) => [...(bed.lost ? [STOPPED] : []), ...bed.alarms.active].sort((a, b) => weight(b) - weight(a))[0];

const weight = (alarm) => (alarm ? 2 * URGENCY[alarm.priority] + (alarm.acknowledged_s === null) : 0);

/** A bladder that cannot be seen counts as full, and an empty bed comes last. */
const fullness = (bed) => (bed.wear ? (bed.volume?.high_ml ?? 1e4) / bed.wear.limits.full_ml : -1);

export function drawWard() {
  const all = [...beds.values()];
  for (const bed of all) drawTile(bed);
  // Tiles move at once for an alarm. For volume alone they move seldom, so that they can be read and hit.
  const ranks = all.map((bed) => `${bed.name} ${weight(alarmOf(bed))} ${Boolean(bed.wear)}`).join();
  if (ranks === sorted.ranks && (link.lost || realSeconds() < sorted.at_s + RESORT_S)) return;
  sorted = { ranks, at_s: realSeconds() };
  all.sort((a, b) => weight(alarmOf(b)) - weight(alarmOf(a)) || fullness(b) - fullness(a));
  const names = all.map((bed) => bed.name);
  show($("ward"), names, () => names.map((name) => tiles.get(name)));
}

function drawTile(bed) {
  if (!tiles.has(bed.name)) {
    const parts = ["who", "figure", "detail", "meter", "state"].map((part) => html("div", { class: part }));
    tiles.set(bed.name, html("a", { href: `#${new URLSearchParams({ bed: bed.name })}`, "data-bed": bed.name }, parts));
  }
  const tile = tiles.get(bed.name);
  const [who, figure, detail, meter, state] = tile.children;
  const [alarm, reading] = [alarmOf(bed), bed.volume];
  const person = bed.wear?.person || bed.wear?.unconfirmed_since_s ? personOf(bed) : "";
  const volume = reading ? rounded(reading.volume_ml) : NO_FIGURE;
  const soon = reading?.time_to_limit_s ? ` · ${unbroken(`full in ${timeToLimit(reading).toLowerCase()}`)}` : "";
  tile.className = `tile ${alarm?.priority ?? ""} ${reading ? "" : "absent"}`;
  state.className = `state ${alarm?.acknowledged_s === null ? "ringing" : ""}`;
  show(who, person, () => [html("strong", {}, bed.name), html("span", {}, person)]);
  show(figure, volume, () => [volume, reading && html("span", {}, "mL")]);
  show(detail, reading ? `${range(reading)} mL${soon}` : explain(bed.reason)[0]);
  drawGauge(meter, reading, bed.wear?.limits, false);
  show(state, stateOf(bed, alarm));
}

function stateOf(bed, alarm) {
  const paused = bed.alarms.paused_until_s !== null && !bed.lost && "sound paused";
  if (!alarm) return ["No alarms", paused].filter(Boolean).join(" · ");
  const others = bed.alarms.active.length - 1 + bed.lost;
  const title = `${MARKS[alarm.priority]} ${alarm.message.split(": ")[0]}${alarm.acknowledged_s === null ? "" : " ✓"}`;
  return [title, alarm.latched && "earlier", others && `${others} more`, paused].filter(Boolean).join(" · ");
}
