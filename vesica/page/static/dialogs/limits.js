// One person's alarm limits.

import { $ } from "../dom.js";
import { open, sender } from "./forms.js";

const NAMES = ["filling_ml", "full_ml", "no_void_h", "residual_ml"];

export function readLimits(fields) {
  const limits = Object.fromEntries(NAMES.map((name) => [name, fields[name].valueAsNumber]));
  if (limits.filling_ml >= limits.full_ml) throw new Error("The filling limit must be below the full limit.");
  return limits;
}

export function openLimits(bed) {
  const send = sender(bed);
  open($("limits-dialog"), {
    prepare: (fields) => NAMES.forEach((name) => (fields[name].value = bed.wear.limits[name])),
    save: (fields) => send({ command: "set_limits", ...readLimits(fields) }),
  });
}
