// Joins the parts: which bed is on show, what sounds, and the frame around both.

import { URGENCY, beds, link, realSeconds } from "./beds.js";
import { connect } from "./daemon.js";
import { askForToken } from "./dialogs/token.js";
import { $, html, show } from "./dom.js";
import { drawAlarms, drawOnDialog } from "./panels/alarms.js";
import { drawBelt } from "./panels/belt.js";
import { drawDiary } from "./panels/diary.js";
import { drawHeader } from "./panels/header.js";
import { drawSlices } from "./panels/slices.js";
import { drawTrend } from "./panels/trend.js";
import { drawVolume } from "./panels/volume.js";
import { drawWard } from "./panels/ward.js";
import { Voice, isAudible, testSound, unmute } from "./sound.js";
import { age, countdown } from "./words.js";

const SOUND_AFTER_S = 10;
const SILENCE_S = 120;
const THEMES = ["Dark", "Night", "Light"];

const onlyBed = new URLSearchParams(location.search).get("bed");
const [alarmVoice, lostVoice] = [new Voice(), new Voice()];
let silenced = { until_s: 0, beds: [] };
let drawn_s = 0;

function shownName() {
  if (onlyBed) return onlyBed;
  return beds.size === 1 ? [...beds.keys()][0] : new URLSearchParams(location.hash.slice(1)).get("bed");
}

function draw() {
  drawn_s = realSeconds();
  sound();
  drawLoss();
  const bed = beds.get(shownName());
  $("muted").hidden = isAudible();
  $("ward").hidden = Boolean(bed);
  $("bed").hidden = !bed;
  drawHeader(bed);
  drawAlarms(bed);
  drawOnDialog(bed);
  if (!bed) return drawWard();
  $("bed").className = `${bed.scene.has_person ? "" : "tank"} ${bed.lost ? "lost" : ""}`;
  drawSlices(bed);
  if (bed.scene.has_person) for (const drawPanel of [drawVolume, drawTrend, drawBelt, drawDiary]) drawPanel(bed);
}

/** Silence covers only the beds that were lost when it was asked for. */
const silentUntil = (bed) => (bed.lost && silenced.beds.includes(bed.name) ? silenced.until_s : 0);

function sound() {
  const [all, now_s] = [[...beds.values()], realSeconds()];
  silenced.beds = silenced.beds.filter((name) => beds.get(name)?.lost);
  const sounding = all.filter((bed) => silentUntil(bed) < now_s).map((bed) => bed.alarms.sounding);
  alarmVoice.play(sounding.filter(Boolean).sort((a, b) => URGENCY[b] - URGENCY[a])[0] ?? null);
  const due_s = Math.min(...all.map((bed) => Math.max(bed.heard_s + SOUND_AFTER_S, silentUntil(bed))));
  // A page whose one bed has gone from the daemon watches nobody, and must not be quiet about it.
  if (all.length) lostVoice.play("lost", due_s - now_s);
  else lostVoice.play(link.connections ? "lost" : null, silenced.until_s - now_s);
}

function drawLoss() {
  const lost = [...beds.values()].filter((bed) => bed.lost);
  const missing = link.open && !beds.size;
  const neverReached = !link.connections && realSeconds() > SOUND_AFTER_S && !$("token-dialog").open;
  $("lost").hidden = !(lost.length || missing || neverReached || (link.connections && link.lost && link.heard_s));
  if ($("lost").hidden) return;
  const names = lost.map((bed) => bed.name).join(", ");
  const heard_s = link.lost ? link.heard_s : Math.min(...lost.map((bed) => bed.heard_s));
  const quiet_s = lost.every(silentUntil) ? silenced.until_s - realSeconds() : 0;
  if (missing) show($("lost-title"), `There is no bed named ${onlyBed}`);
  else show($("lost-title"), link.lost ? "No connection to the monitor" : `Monitoring has stopped: ${names}`);
  show($("lost-detail"), missing ? "" : `Nothing heard for ${age(realSeconds() - heard_s)}. New alarms will not show.`);
  show($("silence"), quiet_s > 0 ? `Silent for ${countdown(quiet_s)}` : "Silence for 2 min");
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
  show($("theme"), theme, () => [html("span", { class: "roomy" }, "Display: "), theme]);
  $("theme").onclick = () => setTheme(next);
}

function keepScreenOn() {
  if (!document.hidden) navigator.wakeLock?.request().catch(() => {});
}

$("test-sound").onclick = testSound;
$("silence").onclick = () => {
  const lost = [...beds.values()].filter((bed) => bed.lost);
  silenced = { until_s: realSeconds() + SILENCE_S, beds: lost.map((bed) => bed.name) };
};
for (const gesture of ["click", "keyup"]) addEventListener(gesture, unmute);
addEventListener("hashchange", draw);
document.addEventListener("visibilitychange", keepScreenOn);
setTheme(localStorage.getItem("theme") ?? THEMES[0]);
keepScreenOn();
setInterval(() => realSeconds() - drawn_s > 0.22 && draw(), 100);
connect({
  view: () => ({ bed: shownName(), alone: Boolean(onlyBed), audible: isAudible() }),
  changed: draw,
  refused: askForToken,
});
