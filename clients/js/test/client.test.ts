// Runs the installed package against a real server, through a proxy that can lose replies or ask for a pause.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { Likewise, LikewiseError, type Options, type TrackedEvent, type Visitor } from "likewise-client";
import type { components } from "likewise-client/schema";

const { LIKEWISE_URL: server, LIKEWISE_API_KEY: key } = process.env as Record<string, string>;
const dataset = "shop";
const backend = new Likewise({ url: server, dataset, key });

async function api(method: string, path: string, body?: unknown) {
  const headers = { Authorization: `Bearer ${key}` };
  const response = await fetch(`${server}/v1/datasets/${dataset}${path}`, { method, headers, body: JSON.stringify(body) });
  assert.ok(response.ok, `${path}: ${response.status}`);
  return response.json();
}
const history = async (user?: string): Promise<TrackedEvent[]> => (await api("GET", `/users/${user}/history`)).results;
const items = async (user?: string) => (await history(user)).map(({ item }) => item).sort();

for (const item of ["teapot", "teacup", "kettle"]) await api("PUT", `/items/${item}`, { attributes: { title: item, price: 5 } });
await api("PUT", "", { public_attributes: ["price"] });

/** A visitor's client. Each of `faults` strikes one call. */
async function visit(options: Partial<Options> = {}) {
  const seen = {
    faults: [] as ("lose the reply" | "pause")[],
    calls: [] as number[],
    visitors: [] as Visitor[],
    refused: [] as TrackedEvent[],
    user: undefined as string | undefined,
    spoiled: 0,
  };
  const proxy = createServer((request, response) => {
    request.socket.unref();
    const fault = seen.faults.shift();
    seen.calls.push(performance.now());
    if (fault === "pause") return void response.writeHead(429, { "Retry-After": "1" }).end("<html>");
    const { method, headers } = request;
    request.pipe(
      forward(server + request.url, { method, headers }, (reply) => {
        if (fault) reply.resume().on("end", () => request.socket.destroy());
        else reply.pipe(response.writeHead(reply.statusCode!, reply.headers));
      }),
    );
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  proxy.unref();
  const client = new Likewise({
    url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    dataset,
    consent: true,
    onError: (_, events = []) => seen.refused.push(...events),
    async token(visitor) {
      seen.visitors.push(visitor);
      const { guest_secret } = visitor;
      const reply = await backend.createToken({ user: seen.user, guest_secret, event_types: ["view", "purchase"] });
      return seen.spoiled-- > 0 ? { ...reply, token: `${reply.token}x` } : reply;
    },
    ...options,
  });
  return { client, seen };
}

test("a backend sends events, and gets typed lists and errors", async () => {
  backend.track({ user: 9, item: "teapot", type: "purchase", order: 1001, price: 5 });
  const list: components["schemas"]["Recommendations"] = await backend.search("teapot", { user: 9, fields: ["price"] });
  assert.deepEqual(list.results.map(({ id, attributes }) => [id, attributes]), [["teapot", { price: 5 }]]);
  assert.deepEqual(await items("9"), ["teapot"]);
  const { rows } = await backend.page({ rows: [{ n: 1 }, { n: 2 }] });
  assert.equal(new Set(rows.flatMap(({ results }) => results.map(({ id }) => id))).size, 3);
  await assert.rejects(backend.recommend({ filter: "prise > 1" }), { status: 422, message: /Did you mean 'price'/ });
  // @ts-expect-error The types refuse what the server refuses.
  await assert.rejects(backend.recommend({ based_on: "weather" }), LikewiseError);
});

test("each event is stored once though replies are lost", async () => {
  const { client, seen } = await visit({ retries: 1 });
  seen.faults = ["lose the reply", "lose the reply", "lose the reply"];
  for (let count = 0; count < 250; count++) client.track({ item: "teapot", type: "view" });
  // Lines of one order add up, so a second copy would show in the value.
  for (let count = 0; count < 2; count++) client.track({ item: "kettle", type: "purchase", order: "1" });
  await assert.rejects(client.flush(), { status: 0 });
  await client.flush();
  const stored = await history(client.user);
  assert.equal(stored.filter(({ type }) => type === "view").length, 250);
  assert.deepEqual(stored.filter(({ type }) => type === "purchase").map(({ value }) => value), [2]);
  assert.equal(seen.calls.length, 3 + 3);
});

test("a retry waits for Retry-After", async () => {
  const { client, seen } = await visit();
  seen.faults = ["pause"];
  client.track({ item: "teapot", type: "view" });
  await client.flush();
  assert.ok(seen.calls[1] - seen.calls[0] >= 990);
  assert.deepEqual(await items(client.user), ["teapot"]);
});

test("batches keep within a token's bytes, and a bad event costs no other", async () => {
  const { client, seen } = await visit();
  for (let count = 0; count < 99; count++) client.track({ item: "teapot", type: "view", id: "茶".repeat(250) + count });
  await client.flush();
  assert.equal(seen.calls.length, 2);
  for (const item of ["teacup", "unknown", "kettle"]) client.track({ item, type: "view" });
  client.track({ item: "teacup", type: "refund" });
  await client.flush();
  assert.deepEqual(seen.refused.map(({ item, type }) => `${type} ${item}`), ["refund teacup", "view unknown"]);
  assert.equal((await history(client.user)).length, 101);
});

test("a wrong clock loses no event, and one that has waited a day is given up", async (t) => {
  const { client, seen } = await visit();
  const now = Date.now;
  let ahead = 3 * 3600_000;
  t.mock.method(Date, "now", () => now() + ahead);
  client.track({ item: "teapot", type: "view" });
  await client.flush();
  client.track({ item: "kettle", type: "view" });
  ahead += 24 * 3600_000;
  await client.flush();
  const [stored, ...others] = await history(client.user);
  assert.ok(Math.abs(Date.parse(`${stored.time}`) - now()) < 60_000);
  assert.deepEqual([stored.item, others, seen.refused.map(({ item }) => item)], ["teapot", [], ["kettle"]]);
});

test("calls that meet a 401 share one renewal, and the guest stays the same", async () => {
  const { client, seen } = await visit();
  seen.spoiled = 1;
  const guest = await client.identify();
  await Promise.all([client.recommend(), client.recommend(), client.recommend()]);
  assert.deepEqual([seen.visitors.length, client.user], [2, guest]);
  seen.spoiled = 99;
  await client.identify();
  await assert.rejects(client.recommend(), { status: 401 });
});

test("a login merges the guest, and a logout starts a new one", async () => {
  const { client, seen } = await visit();
  const guest = await client.identify();
  client.track({ item: "teapot", type: "view" });
  seen.user = "member";
  assert.equal(await client.identify(), "member");
  assert.deepEqual(await items("member"), ["teapot"]);
  // What the member could not send is not put down to the next visitor.
  client.track({ item: "kettle", type: "view" });
  Object.assign(seen, { user: undefined, faults: ["pause"] });
  assert.ok(![guest, "member"].includes(await client.identify()));
  await client.flush();
  assert.deepEqual(seen.refused.map(({ item }) => item), ["kettle"]);
});

test("nothing is tracked before consent or after it is withdrawn", async () => {
  const { client, seen } = await visit({ consent: false });
  assert.equal(client.track({ item: "teapot", type: "view" }), false);
  client.consent(true);
  client.track({ item: "teacup", type: "view" });
  await client.flush();
  const guest = client.user;
  client.track({ item: "kettle", type: "view" });
  client.consent(false);
  await client.recommend();
  await client.flush();
  assert.deepEqual(await items(guest), ["teacup"]);
  assert.notEqual(client.user, guest);
  assert.deepEqual(seen.visitors.at(-1), { guest_secret: null, consent: false });
});
