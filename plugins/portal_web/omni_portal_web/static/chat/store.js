// What this browser keeps: `turns` by their id, and `values` by name.

const VERSION = 1;

let opening;

function database() {
  opening ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("omni", VERSION);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("turns", { keyPath: "id" });
      request.result.createObjectStore("values");
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(failure(request.error));
  });
  return opening;
}

const failure = (error) => new Error(`This browser could not keep the conversation (${error?.name}).`);

/** All of `work` is done, or none of it. Resolves to the result of the request that it returns. */
export async function transact(work, mode = "readwrite") {
  const transaction = (await database()).transaction(["turns", "values"], mode);
  const [turns, values] = ["turns", "values"].map((name) => transaction.objectStore(name));
  const request = work({ turns, values });
  transaction.commit(); // at once, so that it outlives a page that is closing
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request?.result);
    transaction.onabort = () => reject(failure(transaction.error));
  });
}

export const get = (name) => transact(({ values }) => values.get(name), "readonly");
export const set = (name, value) => transact(({ values }) => values.put(value, name));
