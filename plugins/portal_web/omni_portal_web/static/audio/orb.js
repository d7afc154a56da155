// The orb, which is also the level display: it swells with whoever is speaking.

import { h } from "../lib/dom.js";

const EVERY_MS = 50;
const QUIET_DB = -48;
const LOUD_DB = -14;
const STEPS = 20; // so that room noise repaints nothing

export const orb = () => h("div.orb", { "aria-hidden": true }, h("i"), h("i"), h("i"));

/** Keep the element's --level, from 0 to 1, at the loudest of the meters. Returns how to stop. */
export function followLevel(element, meters) {
  const samples = new Float32Array(1024);
  const level = (meter) => {
    meter.getFloatTimeDomainData(samples);
    const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
    return Math.min(1, (10 * Math.log10(power) - QUIET_DB) / (LOUD_DB - QUIET_DB));
  };
  const timer = setInterval(() => {
    const loudest = Math.max(0, ...meters.map(level));
    element.style.setProperty("--level", Math.round(loudest * STEPS) / STEPS);
  }, EVERY_MS);
  return () => clearInterval(timer);
}
