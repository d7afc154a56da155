// A microphone's stream, as frames for a call.

export const CAPTURE_RATE = 16_000;

const CUTOFF_HZ = 7000;
const BUTTERWORTH_DB = [-5.72, -3.01, 5.72]; // the resonances of a flat sixth-order low-pass

export class Capture {
  // At the device's own rate, which is the only one that Firefox connects a microphone to.
  #context = new AudioContext({ latencyHint: "interactive" });
  meter = new AnalyserNode(this.#context, { fftSize: 1024 });
  ready = this.#context.audioWorklet.addModule("/static/audio/capture-worklet.js");

  /** Make it in a tap's own handler. */
  constructor() {
    this.resume();
  }

  resume() {
    this.#context.resume().catch(() => {}); // an open microphone lets it start by itself
  }

  /** Once `ready`. */
  start(stream, onFrame) {
    const context = this.#context;
    const frames = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
      processorOptions: { rate: CAPTURE_RATE },
    });
    frames.port.onmessage = ({ data }) => onFrame(data);
    const filters = BUTTERWORTH_DB.map((Q) => new BiquadFilterNode(context, { frequency: CUTOFF_HZ, Q }));
    const chain = [context.createMediaStreamSource(stream), this.meter, ...filters, frames];
    chain.reduce((from, to) => from.connect(to)).connect(context.destination); // it puts out silence
    this.resume();
  }

  close() {
    this.#context.close();
  }
}
