// Notes as plain struck tones, so that a MIDI file can be heard.

// A long piece gets the lower rate, so that it fits in memory.
const [RATE_HZ, LONG_RATE_HZ] = [22_050, 8000];
const LONG_FROM_S = 20 * 60;
const MAX_HOURS = 3;
const MAX_TONE_S = 2.5;
const RELEASE_S = 0.06;
const ATTACK_S = 0.004;
const PARTIALS = [1, 0.45, 0.2, 0.1];

function tone(pitch, rate_hz) {
  const hz = 440 * 2 ** ((pitch - 69) / 12);
  const samples = new Float32Array(MAX_TONE_S * rate_hz);
  for (const [index, level] of PARTIALS.entries()) {
    const step = (2 * Math.PI * hz * (index + 1)) / rate_hz;
    const decay = (2 + index) / rate_hz;
    if (step >= Math.PI) break;
    for (let n = 0; n < samples.length; n++) samples[n] += level * Math.sin(step * n) * Math.exp(-decay * n);
  }
  return samples;
}

// Mono, 16 bits, scaled to its peak.
function wav(samples, rate_hz) {
  const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1e-6);
  const pcm = new Int16Array(samples.length);
  for (let n = 0; n < pcm.length; n++) pcm[n] = (30_000 * samples[n]) / peak;
  const format = [
    Uint32Array.of(16),
    Uint16Array.of(1, 1),
    Uint32Array.of(rate_hz, 2 * rate_hz),
    Uint16Array.of(2, 16),
  ];
  const parts = [
    "RIFF",
    Uint32Array.of(36 + pcm.byteLength),
    "WAVEfmt ",
    ...format,
    "data",
    Uint32Array.of(pcm.byteLength),
    pcm,
  ];
  return new Blob(parts, { type: "audio/wav" });
}

export const endOf = (notes) => notes.reduce((end_s, note) => Math.max(end_s, note.offset_s), 0);

export function synthesise(notes) {
  // A stuck note has died away long before its offset.
  const lastOnset_s = notes.reduce((latest_s, note) => Math.max(latest_s, note.onset_s), 0);
  const length_s = Math.min(endOf(notes) + RELEASE_S, lastOnset_s + MAX_TONE_S);
  if (length_s > MAX_HOURS * 3600) throw new Error(`A piece of over ${MAX_HOURS} hours cannot be played here.`);
  const rate_hz = length_s < LONG_FROM_S ? RATE_HZ : LONG_RATE_HZ;
  const mix = new Float32Array(Math.ceil(length_s * rate_hz));
  const tones = [];
  for (const { onset_s, offset_s, pitch, velocity } of notes) {
    const samples = (tones[pitch] ??= tone(pitch, rate_hz));
    const start = Math.round(onset_s * rate_hz);
    const length = Math.min((offset_s - onset_s + RELEASE_S) * rate_hz, samples.length, mix.length - start);
    for (let n = 0; n < length; n++) {
      const envelope = Math.min(1, n / (ATTACK_S * rate_hz), (length - n) / (RELEASE_S * rate_hz));
      mix[start + n] += velocity * envelope * samples[n];
    }
  }
  return wav(mix, rate_hz);
}
