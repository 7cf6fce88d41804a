// Alarm tones. Each is a loop that the audio hardware plays by itself, because a browser slows the timers of a
// hidden tab to one a minute. So the tone for a lost daemon is always scheduled, and each sign of life puts it off.

const RATE_HZ = 22050;
const BURST_OF_FIVE = [0, 0.22, 0.44, 0.88, 1.1];

// As on other monitors, the more urgent the alarm, the more beeps, and the sooner they repeat.
const TONES = {
  high: { starts_s: [...BURST_OF_FIVE, ...BURST_OF_FIVE.map((s) => s + 1.9)], beep_s: 0.15, hz: [880], every_s: 8, level: 0.9 },
  medium: { starts_s: [0, 0.36, 0.72], beep_s: 0.22, hz: [660], every_s: 12, level: 0.7 },
  low: { starts_s: [0, 0.4], beep_s: 0.24, hz: [523, 440], every_s: 30, level: 0.4 },
  lost: { starts_s: [0, 0.36, 0.72], beep_s: 0.22, hz: [784, 622, 494], every_s: 10, level: 0.7 },
};

const context = new AudioContext();
const buffers = {};

function synthesise({ starts_s, beep_s, hz, every_s, level }) {
  const buffer = context.createBuffer(1, every_s * RATE_HZ, RATE_HZ);
  const samples = buffer.getChannelData(0);
  starts_s.forEach((start_s, beep) => {
    for (let i = 0; i < beep_s * RATE_HZ; i++) {
      const time_s = i / RATE_HZ;
      const phase = 2 * Math.PI * hz[beep % hz.length] * time_s;
      // Overtones carry through a small speaker, and tell the ear where the sound comes from.
      const wave = [1, 2, 3, 4].reduce((sum, overtone) => sum + Math.sin(overtone * phase) / overtone, 0) / 1.6;
      const envelope = Math.min(1, time_s / 0.025, (beep_s - time_s) / 0.05);
      samples[Math.round(start_s * RATE_HZ) + i] = level * envelope * wave;
    }
  });
  return buffer;
}

function start(tone, in_s, loop) {
  const source = new AudioBufferSourceNode(context, { buffer: (buffers[tone] ??= synthesise(TONES[tone])), loop });
  source.connect(context.destination);
  source.start(context.currentTime + in_s);
  return source;
}

export class Voice {
  #playing = null;

  /** Play a tone, or null for none, from so many seconds on. Asking again for the same changes nothing. */
  play(tone, in_s = 0) {
    if (!isAudible()) tone = null;
    const start_s = context.currentTime + Math.max(0, in_s);
    const playing = this.#playing;
    if (playing?.tone === tone && Math.abs(Math.max(playing.start_s, context.currentTime) - start_s) < 1) return;
    playing?.source.stop();
    this.#playing = tone && { tone, start_s, source: start(tone, Math.max(0, in_s), true) };
  }
}

export const isAudible = () => context.state === "running";

/** Browsers allow sound only after a touch, a click or a key. */
export function unmute() {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // past an iPhone's silent switch
  return context.resume();
}

export const testSound = () => unmute().then(() => start("medium", 0, false));
