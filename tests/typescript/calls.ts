// Calls a server that has the demo dataset, through a client that is generated from its OpenAPI document.
import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const [baseUrl, key] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
const dataset = "demo";
const user = "new/user é";

const rated = await client.PUT("/v1/datasets/{dataset}/users/{user}/ratings/{item}", {
  params: { path: { dataset, user, item: "star-wars" } },
  body: { rating: 5, time: "2025-05-01" },
});
assert.deepEqual(rated.data, { user, item: "star-wars", rating: 5, time: "2025-05-01T00:00:00Z" });

const sent = await client.POST("/v1/datasets/{dataset}/events", {
  params: { path: { dataset } },
  body: [{ user: 9, item: "the-matrix", type: "purchase", order: 1001, time: 1746057600 }],
});
assert.equal(sent.data?.stored, 1);

const listed = await client.GET("/v1/datasets/{dataset}/users/{user}/recommendations", {
  params: {
    path: { dataset, user },
    query: { n: 3, explain: true, fields: ["year", "director"], max_per: "director:1", filter: "year >= 1980" },
  },
});
assert.equal(listed.data?.results.length, 3);
for (const { score, reasons, attributes } of listed.data.results) {
  assert.ok(reasons && Math.abs(reasons.reduce((sum, reason) => sum + reason.contribution, 0) - score) < 1e-4);
  assert.ok(Number(attributes?.year) >= 1980);
}
assert.ok(listed.data.results[0]?.reasons?.some((reason) => reason.kind === "item" && reason.id === "star-wars"));

const upload = (wait: boolean) =>
  client.POST("/v1/datasets/{dataset}/imports", {
    params: { path: { dataset: "shop" }, query: { kind: "ratings", wait } },
    body: "user,item,rating\nann,kettle,4\nbob,kettle,2\n",
    bodySerializer: (file) => file,
    headers: { "Content-Type": "application/octet-stream" },
  });
const started = await upload(false);
assert.equal(started.response.status, 202);
assert.ok(started.data);
let status = started.data.status;
for (let tries = 0; status === "running" && tries < 600; tries++) {
  await new Promise((resume) => setTimeout(resume, 100));
  const job = await client.GET("/v1/datasets/{dataset}/jobs/{job}", {
    params: { path: { dataset: "shop", job: started.data.id } },
  });
  assert.ok(job.data);
  status = job.data.status;
}
assert.equal(status, "done");
const replaced: number | null | undefined = (await upload(true)).data?.result?.replaced;
assert.equal(replaced, 2);

const mistyped = await client.POST("/v1/datasets/{dataset}/recommendations", {
  params: { path: { dataset } },
  body: { filter: 'genre = "Comedy"' },
});
assert.equal(mistyped.error?.status, 422);
assert.match(mistyped.error.detail, /Did you mean 'genres'/);

const illTyped = await client.POST("/v1/datasets/{dataset}/proximity", {
  params: { path: { dataset } },
  // @ts-expect-error The types refuse what the server refuses.
  body: { items: ["star-wars", "the-matrix"], linkage: "avrage" },
});
assert.equal(illTyped.error?.status, 422);

console.log("The TypeScript client works.");
