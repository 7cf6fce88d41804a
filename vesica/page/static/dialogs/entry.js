// Adds to the diary, and corrects what was added.

import { $ } from "../dom.js";
import { fromField, toField } from "../words.js";
import { open, sender } from "./forms.js";

const KINDS = {
  voided: ["Measured void", "What the jug, the scales or the catheter showed. The monitor calibrates by it. If another void came since, give this one’s time."],
  volume: ["Known volume", "What the bladder held, for example on an ultrasound scan. The monitor calibrates by it."],
  check: ["Check volume", "What the bladder held. The monitor does not calibrate by it."],
  drink: ["Drink", ""],
  leak: ["Leak", "Leave the volume empty if it is not known, and say in the note how much it was."],
  note: ["Note", ""],
};

function arrange(fields, kind, time_s, { correcting = false, remark = null, entry = {} } = {}) {
  const [title, hint] = KINDS[kind];
  const offer = (field, offered) => (field.closest("label").hidden = !offered);
  $("entry-title").textContent = correcting ? `Correct: ${title.toLowerCase()}` : title;
  $("entry-hint").textContent = remark ? "" : hint;
  const outcome = entry.confirmed ? "and confirmed as right" : "but the monitor has not calibrated by it";
  $("entry-remark").textContent = remark ? `${remark}. It is in the diary, ${outcome}.` : "";
  offer(fields.ml, kind !== "note");
  offer(fields.check, kind === "volume" && !correcting);
  offer(fields.confirmed, remark && entry.verdict !== "no_signal"); // without a signal there is nothing to calibrate
  fields.confirmed.checked = Boolean(entry.confirmed);
  fields.ml.oninput = () => entry.confirmed && (fields.confirmed.checked = false); // a new figure needs confirming anew
  fields.withdraw.hidden = !correcting;
  fields.ml.required = kind !== "note" && kind !== "leak";
  fields.text.required = kind === "note";
  fields.ml.autofocus = kind !== "note";
  fields.text.autofocus = kind === "note";
  fields.when.value = toField(time_s);
}

/** The field holds whole minutes, so a time that was left alone is not taken from it. */
function read(fields, bed, time_s) {
  const typed_s = fields.when.value === toField(time_s) ? time_s : fromField(fields.when.value, bed.now_s);
  if (typed_s > bed.now_s + 60) throw new Error("That time is yet to come. Check the date.");
  if (typed_s < bed.wear?.started_s - 86400) throw new Error("That is over a day before this wear. Check the date.");
  return {
    ml: fields.ml.value ? fields.ml.valueAsNumber : undefined,
    text: fields.text.value.trim() || undefined,
    time_s: typed_s,
  };
}

export function openEntry(bed, kind, time_s = bed.now_s) {
  const send = sender(bed);
  open($("entry-dialog"), {
    prepare: (fields) => arrange(fields, kind, time_s),
    async save(fields) {
      const entry = { kind: fields.check.checked ? "check" : kind, ...read(fields, bed, time_s) };
      const reply = await send({ command: "enter", ...entry });
      // A slip of the finger is easiest to mend while the jug is still in hand.
      if (reply.verdict !== "implausible") return null;
      return () => openCorrection(bed, { ...entry, id: reply.entry }, `${entry.ml} mL is far from the monitor’s estimate`);
    },
  });
}

export function openCorrection(bed, entry, remark) {
  const send = sender(bed);
  open($("entry-dialog"), {
    prepare(fields) {
      arrange(fields, entry.kind, entry.time_s, { correcting: true, remark, entry });
      fields.ml.value = entry.ml ?? "";
      fields.text.value = entry.text ?? "";
      // A correction replaces what an entry says. To be rid of it, the entry is withdrawn.
      fields.ml.required ||= entry.ml != null;
      fields.text.required ||= Boolean(entry.text);
    },
    save(fields, pressed) {
      const command = { command: "correct", entry: entry.id };
      if (pressed === fields.withdraw) return send({ ...command, withdrawn: true });
      return send({ ...command, ...read(fields, bed, entry.time_s), confirmed: fields.confirmed.checked });
    },
  });
}
