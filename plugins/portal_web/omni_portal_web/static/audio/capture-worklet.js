// On the audio thread: the microphone, already low-passed, as 20 ms frames of 16-bit samples.

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    #step;
    #frame;
    #filled = 0;
    #position = 0; // of the next sample in this block, where 0 is the last block's last sample
    #previous = 0;

    constructor({ processorOptions: { rate } }) {
      super();
      this.#step = sampleRate / rate;
      this.#frame = new Int16Array(rate / 50);
    }

    process([[block]]) {
      if (!block) return true;
      for (; this.#position < block.length; this.#position += this.#step) {
        const index = Math.floor(this.#position);
        const before = index ? block[index - 1] : this.#previous;
        const sample = before + (block[index] - before) * (this.#position - index);
        this.#frame[this.#filled] = Math.max(-1, Math.min(1, sample)) * 32767;
        this.#filled = (this.#filled + 1) % this.#frame.length;
        if (!this.#filled) this.port.postMessage(this.#frame.buffer);
      }
      this.#position -= block.length;
      this.#previous = block.at(-1);
      return true;
    }
  },
);
