// How figures, times and reasons are put.

export const MARKS = { low: "!", medium: "!!", high: "!!!" };

const REASONS = {
  settling: ["Settling", "A volume comes once they have lain still for a moment."],
  electrode_off: ["Electrodes are off", "Press them back on to the skin."],
  belt_off: ["The belt is off", "The fitting guide shows how to put it on."],
  belt_misplaced: ["The belt is out of place", "It may be upside down. See the fitting guide."],
  clipping: ["The signal is out of range", "Check that every electrode is on clean skin."],
  movement: ["The wearer is moving", "The volume returns when they are still."],
  frozen: ["The signal is frozen", "Switch the scanner off and on."],
  noise: ["The signal is too noisy", "Check the belt and its cable."],
  unfamiliar: ["The signal is unfamiliar", "Refit the belt. If this lasts, check the bladder another way."],
  no_scanner: ["No scanner", "Check its power and its cable or range."],
  no_wear: ["Nobody is being monitored", "Start a wear for the next person."],
  child: ["No volume for a child", "This monitor’s model is for adults."],
  lost: ["No connection", "Check the person another way."],
  waiting: ["Waiting for a reading", ""],
  no_person: ["Map only", "There is no person in this scene."],
};

export const explain = (reason) => REASONS[reason] ?? [reason, ""];

export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

/** An estimate is not good to the millilitre, and a last digit that flickers draws the eye. */
export function rounded(ml, round = Math.round) {
  const step = ml < 100 ? 5 : 10;
  return step * round(ml / step);
}

export const range = (reading) => `${rounded(reading.low_ml, Math.floor)}–${rounded(reading.high_ml, Math.ceil)}`;

export function duration(seconds) {
  const minutes = Math.max(0, Math.floor(seconds / 60));
  if (minutes < 60) return `${minutes} min`;
  return minutes % 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${minutes / 60} h`;
}

export const age = (seconds) => (seconds < 120 ? `${Math.max(0, Math.floor(seconds))} s` : duration(seconds));

const two = (number) => String(number).padStart(2, "0");

export function countdown(seconds) {
  const whole = Math.max(0, Math.ceil(seconds));
  return `${Math.floor(whole / 60)}:${two(whole % 60)}`;
}

export function clock(time_s) {
  const date = new Date(1000 * time_s);
  return `${two(date.getHours())}:${two(date.getMinutes())}`;
}

const DAY = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric", month: "short" });

export const day = (time_s) => DAY.format(1000 * time_s);

export const moment = (time_s) => `${day(time_s)}, ${clock(time_s)}`;

/** The value of a datetime-local field. */
export function toField(time_s) {
  const date = new Date(1000 * time_s);
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}T${clock(time_s)}`;
}

/** When the clocks go back an hour comes twice. This takes the later one, unless it is yet to come. */
export function fromField(value, now_s) {
  const first_s = new Date(value) / 1000;
  const second_s = first_s + 3600;
  return second_s <= now_s && toField(second_s) === value ? second_s : first_s;
}
