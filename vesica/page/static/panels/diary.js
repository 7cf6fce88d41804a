// The present wear's diary, newest first. A line opens to be corrected.

import { openCorrection, openEntry } from "../dialogs/entry.js";
import { openDiary } from "../dialogs/wears.js";
import { $, html, show } from "../dom.js";
import { clock, day, rounded } from "../words.js";

const NAMES = { void: "Void", volume: "Known volume", check: "Check", drink: "Drink", leak: "Leak", note: "Note" };

export function drawDiary(bed) {
  const usable = Boolean(bed.wear) && !bed.lost;
  for (const button of $("add").children) {
    button.disabled = !usable;
    button.onclick = () => openEntry(bed, button.value);
  }
  $("print").disabled = !usable;
  $("print").onclick = () => openDiary(bed.name, bed.wear.id);
  const lines = bed.told.diary;
  const today = day(bed.now_s);
  show($("diary"), [bed.name, lines, today, usable], () => {
    if (!lines.length) return html("li", { class: "hint" }, "No voids or entries yet.");
    const newestFirst = [...lines].reverse();
    return newestFirst.map((line, index) => [
      day(line.time_s) !== (index ? day(newestFirst[index - 1].time_s) : today) && html("li", { class: "hint" }, day(line.time_s)),
      html("li", {}, row(bed, line, usable)),
    ]);
  });
}

function row(bed, line, usable) {
  const { entry, void: seen } = line;
  const click = () => (entry ? openCorrection(bed, entry, line.remark) : openEntry(bed, "voided", line.time_s + seen.duration_s + 1));
  const figure = entry ? entry.ml !== null && `${entry.ml} mL` : `≈ ${rounded(seen.voided_ml)} mL`;
  const details = [
    line.kind === "void" && (entry ? "measured" : "estimated"),
    seen && `≈ ${rounded(seen.residual_ml)} mL left`,
    entry?.text,
  ];
  return html(
    "button",
    { click, disabled: !usable, title: entry ? "Correct this entry" : "Enter the measured volume" },
    html("time", {}, clock(line.time_s)),
    html("strong", {}, NAMES[line.kind], " ", figure),
    html("span", { dir: "auto" }, details.filter(Boolean).join(" · ")),
    line.remark && html("em", {}, `? ${line.remark}`),
  );
}
