// Audio and files as they travel in JSON.

export function fromPcm16(encoded) {
  const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
  return Float32Array.from(new Int16Array(bytes.buffer), (sample) => sample / 32768);
}

/** For a short buffer. A file takes `fileAsBase64`. */
export const asBase64 = (buffer) => btoa(String.fromCharCode(...new Uint8Array(buffer)));

export function fileAsBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(new Error(`${file.name} can no longer be read.`));
    reader.readAsDataURL(file);
  });
}
