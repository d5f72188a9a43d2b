// Every call of the API goes through here.

export class Problem extends Error {
  // `control` is the field that is at fault, if that is known.
  constructor(status, detail, control) {
    super(detail);
    Object.assign(this, { status, control });
  }
}

// What the key may do, as the server last said.
export const access = { scope: "read", datasets: null };
export const SCOPES = ["read", "write", "admin"];
export const may = (scope) => SCOPES.indexOf(access.scope) >= SCOPES.indexOf(scope);

// For this tab only.
export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (value) => (value ? sessionStorage.setItem("key", value) : sessionStorage.removeItem("key")),
  // Anything else could not be sent in a header.
  isWellFormed: (value) => /^[ -~]+$/.test(value),
};

// As a tag on a template, it percent-encodes each value.
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function withQuery(address, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")).toString();
  return text ? `${address}?${text}` : address;
}

const headers = () => (key.get() ? { Authorization: `Bearer ${key.get()}` } : {});
const unreachable = () => new Problem(0, "The server cannot be reached. Is it still running?");

function outcome(status, text) {
  let reply = null;
  try {
    reply = JSON.parse(text);
  } catch {
    // There is no body, or a proxy has answered with a page of its own.
  }
  if (status < 400) return reply;
  throw new Problem(status, reply?.detail ?? `The server answered ${status}.`);
}

export class Call {
  constructor(method, address, query, body) {
    Object.assign(this, { method, address: withQuery(address, query), body: body && JSON.stringify(body) });
  }

  async #fetch() {
    const reply = await fetch(this.address, { method: this.method, body: this.body, headers: headers() }).catch(() => {
      throw unreachable();
    });
    return reply.ok ? reply : outcome(reply.status, await reply.text());
  }

  async send() {
    const reply = await this.#fetch();
    return outcome(reply.status, await reply.text());
  }

  // Null if there is no such thing.
  find() {
    return this.send().catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  }

  // For several panels that draw one reply.
  shared() {
    let reply;
    const send = () => (reply ??= this.send().catch((error) => ((reply = null), Promise.reject(error))));
    return { send, curl: () => this.curl() };
  }

  // A plain link could not carry the key.
  async download(filename) {
    const href = URL.createObjectURL(await (await this.#fetch()).blob());
    Object.assign(document.createElement("a"), { href, download: filename }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // Unlike fetch, this reports an upload's progress.
  upload(file, onProgress) {
    const request = new XMLHttpRequest();
    request.open(this.method, this.address);
    for (const [name, value] of Object.entries(headers())) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    return new Promise((resolve, reject) => {
      request.onload = resolve;
      request.onerror = () => reject(unreachable());
      request.send(file);
    }).then(() => outcome(request.status, request.responseText));
  }

  curl() {
    const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
    const words = ["curl", this.method !== "GET" && `-X ${this.method}`, quoted(location.origin + this.address)];
    words.push(key.get() && '-H "Authorization: Bearer $KEY"', this.body && `-d ${quoted(this.body)}`);
    return words.filter(Boolean).join(" ");
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Dataset {
  constructor(name) {
    this.name = name;
    this.page = path`/datasets/${name}`;
  }

  call(method, address, query, body) {
    return new Call(method, `/v1${this.page}${address}`, query, body);
  }

  ask(address, query) {
    return this.call("GET", address, query);
  }

  // A list that stays out of the dataset's reports and experiments.
  preview(request) {
    return this.call("POST", "/recommendations", {}, { ...request, preview: true });
  }

  async load() {
    [this.about, { results: this.models }] = await Promise.all([this.ask("").send(), this.ask("/models").send()]);
    return this;
  }

  // The models that can answer, if need be only those of some algorithms.
  serving(...algorithms) {
    const trained = this.models.filter((model) => model.trained && ["ready", "stale"].includes(model.state));
    return trained.filter((model) => !algorithms.length || algorithms.includes(model.algorithm)).map(({ name }) => name);
  }
}
